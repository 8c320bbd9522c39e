//! A call's keywords. A command takes those that it knows, and any that is left is an error.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use exir::{Error, GivenOptions, Result};
use pyo3::prelude::*;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::errors::usage;
use crate::results::{Collection, Dataset};
use crate::table::Table;

/// A value that JSON cannot hold.
#[derive(Clone)]
pub enum Input {
    /// A path, a ranker's spec or a column's name.
    Text(String),
    Table(Table),
    Collection(Collection),
    Dataset(Dataset),
    Callable(Arc<Py<PyAny>>),
}

impl Input {
    pub fn of(value: &Bound<PyAny>) -> Self {
        let table = || value.cast::<Table>().ok().map(|table| Self::Table(table.get().clone()));
        let collection =
            || value.cast::<Collection>().ok().map(|collection| Self::Collection(collection.get().clone()));
        let dataset = || value.cast::<Dataset>().ok().map(|dataset| Self::Dataset(dataset.get().clone()));
        let known = value.extract().ok().map(Self::Text).or_else(table).or_else(collection).or_else(dataset);
        known.unwrap_or_else(|| Self::Callable(Arc::new(value.clone().unbind())))
    }
}

/// An input, and what reports call it if the caller says.
pub type Named = (Option<String>, Input);

pub struct Keywords {
    pub options: serde_json::Map<String, Value>,
    pub inputs: BTreeMap<String, Vec<Named>>,
    /// Every name that was asked for.
    known: Vec<&'static str>,
}

impl Keywords {
    pub fn new(options: serde_json::Map<String, Value>, inputs: BTreeMap<String, Vec<Named>>) -> Self {
        Self { options, inputs, known: Vec::new() }
    }

    pub fn given(&self) -> GivenOptions {
        let set = self.options.iter().filter(|(_, value)| **value != false).map(|(name, _)| name);
        GivenOptions(set.chain(self.inputs.keys()).map(|name| name.replace('_', "-")).collect())
    }

    pub fn take<T: DeserializeOwned>(&mut self, name: &'static str) -> Result<Option<T>> {
        self.known.push(name);
        let read = |value: Value| {
            T::deserialize(&value).map_err(|error| usage(format!("`{name}` cannot be {value}: {error}")))
        };
        self.options.shift_remove(name).map(read).transpose()
    }

    /// Replaces a default if the keyword is given.
    pub fn set<T: DeserializeOwned>(&mut self, name: &'static str, default: &mut T) -> Result<()> {
        self.take(name).map(|given| given.into_iter().for_each(|given| *default = given))
    }

    pub fn flag(&mut self, name: &'static str) -> Result<bool> {
        Ok(self.take(name)?.unwrap_or(false))
    }

    /// A value that the command line would parse from text.
    pub fn parsed<T: FromStr<Err: Display>>(&mut self, name: &'static str) -> Result<Option<T>> {
        let parse =
            |value: Value| text(&value).parse().map_err(|error| usage(format!("`{name}` cannot be {value}: {error}")));
        self.take(name)?.map(parse).transpose()
    }

    /// One value or several. A whole number is its digits.
    pub fn list(&mut self, name: &'static str) -> Result<Vec<String>> {
        let items = match self.take(name)? {
            Some(Value::Array(items)) => items,
            one => one.into_iter().collect(),
        };
        match items.iter().find(|item| !item.is_string() && !item.is_i64() && !item.is_u64()) {
            Some(item) => Err(usage(format!("`{name}` cannot hold {item}: expected a string or a whole number"))),
            None => Ok(items.iter().map(text).collect()),
        }
    }

    /// The same, where a string may also have commas between its items.
    pub fn names(&mut self, name: &'static str) -> Result<Vec<String>> {
        Ok(self.list(name)?.iter().flat_map(|item| item.split(',')).map(|item| item.trim().to_owned()).collect())
    }

    pub fn inputs(&mut self, name: &'static str) -> Vec<Named> {
        self.known.push(name);
        self.inputs.remove(name).unwrap_or_default()
    }

    pub fn input(&mut self, name: &'static str) -> Result<Option<Named>> {
        let mut inputs = self.inputs(name);
        if inputs.len() > 1 {
            Err(usage(format!("`{name}` takes one value here, not {}", inputs.len())))
        } else {
            Ok(inputs.pop())
        }
    }

    pub fn path(&mut self, name: &'static str) -> Result<Option<PathBuf>> {
        self.take(name)
    }

    /// Fails on a keyword that nothing took.
    pub fn finish(&self) -> Result<()> {
        match self.options.keys().chain(self.inputs.keys()).next() {
            Some(name) => Err(Error::unknown("keyword", name, self.known.iter().copied())),
            None => Ok(()),
        }
    }
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

pub fn wrong_type(name: &str) -> Error {
    usage(format!("`{name}` cannot take a value of this kind"))
}
