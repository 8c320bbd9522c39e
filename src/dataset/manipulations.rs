//! ABNIRML's manipulations of a text, where they need no outside model.

use fastrand::Rng;

use crate::text::{Analyser, sentences, splice, words};

/// Common English misspellings, each after its word.
const MISSPELLINGS: &str = "about abotu absence absense achieve acheive across accross address adress again agian also aslo \
    always allways amount amout another anohter available availible because becuase before befor beginning begining \
    believe beleive between bewteen business buisness called caled cause casue common comon could coudl definition defenition \
    describe discribe develop develope different diffrent disease desease does deos during durring environment enviroment \
    example exmaple first frist from form government goverment have ahve health helth important importnat include inlcude \
    information infomation known knwon length lenght level levle many mnay more mroe necessary neccessary number nubmer \
    occurred occured often ofen other otehr people poeple possible possable pressure presure process proccess receive recieve \
    research reserch result reslut separate seperate should shoudl similar similiar some soem system sytem temperature temprature \
    that taht their thier there ther these thsee through throught time tiem until untill used uesd usually usualy water watre \
    weather wheather what waht when wehn where whre which wich with wiht would woudl";

/// A text and what may be put into it.
pub struct Material<'a> {
    pub text: &'a str,
    pub query: &'a str,
    pub analyser: &'a Analyser,
    /// Sentences that hold no query term.
    pub unrelated: &'a [&'a str],
}

/// A name, and the edited text if the edit is possible.
pub type Manipulation = (&'static str, fn(&Material, &mut Rng) -> Option<String>);

pub const MANIPULATIONS: &[Manipulation] = &[
    ("remove-stop-words", |material, _| Some(without_stop_words(material))),
    ("shuffle-words", |material, rng| Some(shuffled(chunks(material.text), rng))),
    ("shuffle-sentences", |material, rng| Some(shuffled(material.sentences(), rng))),
    ("shuffle-within-sentences", |material, rng| {
        Some(
            material
                .sentences()
                .into_iter()
                .map(|sentence| shuffled(chunks(sentence), rng))
                .collect::<Vec<_>>()
                .join(" "),
        )
    }),
    ("reverse-words", |material, _| Some(reversed(chunks(material.text)))),
    ("reverse-sentences", |material, _| Some(reversed(material.sentences()))),
    ("typos", |material, _| (material.analyser.language.code() == "en").then(|| misspelt(material.text))),
    ("fold-case", |material, _| Some(material.text.to_lowercase())),
    ("delete-first-sentence", |material, _| material.without_sentence(|_| 0)),
    ("delete-last-sentence", |material, _| material.without_sentence(|count| count - 1)),
    ("delete-random-sentence", |material, rng| material.without_sentence(|count| rng.usize(..count))),
    ("append-unrelated-sentence", |material, rng| {
        Some(format!("{} {}", material.text, rng.choice(material.unrelated)?))
    }),
    ("prepend-unrelated-sentence", |material, rng| {
        Some(format!("{} {}", rng.choice(material.unrelated)?, material.text))
    }),
    ("replace-by-query", |material, _| Some(material.query.to_owned())),
];

impl Material<'_> {
    fn sentences(&self) -> Vec<&str> {
        sentences(self.text).into_iter().map(|span| &self.text[span]).collect()
    }

    fn without_sentence(&self, which: impl FnOnce(usize) -> usize) -> Option<String> {
        let mut sentences = Some(self.sentences()).filter(|sentences| sentences.len() > 1)?;
        sentences.remove(which(sentences.len()));
        Some(sentences.join(" "))
    }
}

/// What stands between spaces, cut further where words touch, as in scripts without spaces.
fn chunks(text: &str) -> Vec<&str> {
    let (mut chunks, mut start, mut last_end) = (Vec::new(), 0, None);
    words(text, |word| {
        if last_end.replace(word.end) == Some(word.start) {
            chunks.extend(text[std::mem::replace(&mut start, word.start)..word.start].split_whitespace());
        }
    });
    chunks.extend(text[start..].split_whitespace());
    chunks
}

fn shuffled(mut parts: Vec<&str>, rng: &mut Rng) -> String {
    rng.shuffle(&mut parts);
    parts.join(" ")
}

fn reversed(mut parts: Vec<&str>) -> String {
    parts.reverse();
    parts.join(" ")
}

/// Punctuation goes too.
fn without_stop_words(material: &Material) -> String {
    let mut kept = Vec::new();
    words(material.text, |word| kept.push(&material.text[word]));
    kept.retain(|word| material.analyser.term(&material.analyser.fold(word)).is_some());
    kept.join(" ")
}

fn misspelt(text: &str) -> String {
    let listed: Vec<_> = MISSPELLINGS.split_whitespace().collect();
    let mut edits = Vec::new();
    words(text, |word| {
        edits.extend(
            listed
                .as_chunks()
                .0
                .iter()
                .find(|[right, _]| *right == &text[word.clone()])
                .map(|[_, wrong]| (word, wrong)),
        )
    });
    splice(text, edits)
}
