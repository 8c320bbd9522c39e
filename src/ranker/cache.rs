//! Scores on disk, so that interrupted work resumes. The file holds hashes, never texts.

use std::fs::{File, OpenOptions};
use std::io::{Read, Write};
use std::path::PathBuf;

use foldhash::HashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::error::{Error, Result};
use crate::io::scratch;

/// A key, a score and a checksum. The folder's name carries the version of this layout.
const RECORD: usize = 32;
const FOLDER: &str = "scores-1";

pub struct ScoreCache {
    file: File,
    path: PathBuf,
    pub scores: HashMap<u128, f64>,
}

impl ScoreCache {
    pub fn open(identity: &str) -> Result<Self> {
        let path = scratch::cache(FOLDER)?.join(format!("{:032x}", xxh3_128(identity.as_bytes())));
        let mut file = OpenOptions::new().read(true).append(true).create(true).open(&path)?;
        file.try_lock().map_err(|_| Error::io("another exir is using this ranker"))?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let record = |record: &[u8; RECORD]| {
            let (key, score) =
                (u128::from_le_bytes(*record.first_chunk()?), f64::from_le_bytes(*record[16..].first_chunk()?));
            (*record == encode(key, score)).then_some((key, score))
        };
        let sound: Vec<_> = bytes.as_chunks().0.iter().map_while(record).collect();
        // A kill can leave half a record, which would put all later ones out of step.
        file.set_len((sound.len() * RECORD) as u64)?;
        Ok(Self { file, path, scores: sound.into_iter().collect() })
    }

    pub fn add(&mut self, scores: impl Iterator<Item = (u128, f64)>) -> Result<()> {
        Ok(self.file.write_all(&scores.flat_map(|(key, score)| encode(key, score)).collect::<Vec<_>>())?)
    }

    pub fn clear(&mut self) -> Result<()> {
        self.scores.clear();
        Ok(self.file.set_len(0)?)
    }

    pub fn remove(self) -> Result<()> {
        Ok(std::fs::remove_file(self.path)?)
    }
}

fn encode(key: u128, score: f64) -> [u8; RECORD] {
    let mut record = [0; RECORD];
    record[..16].copy_from_slice(&key.to_le_bytes());
    record[16..24].copy_from_slice(&score.to_le_bytes());
    let checksum = xxh3_64(&record[..24]);
    record[24..].copy_from_slice(&checksum.to_le_bytes());
    record
}
