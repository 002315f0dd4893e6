//! The saved form of a model: JSON with a format version.
//!
//! Each version has its own types, apart from the model's so that those may change. Every later
//! release must read each version as it is defined here; a change needs a new one.

mod check;
mod v1;
mod v2;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tabsight_base::{Error, Result};

use super::Model;
use check::ensure;

/// The version of the format that [`Model::to_json`] writes, and the newest that can be read.
const FORMAT_VERSION: u64 = 2;
const FORMAT: &str = "tabsight-rules";

/// What every version starts with.
#[derive(Deserialize)]
struct Header {
    format: Option<Value>,
    version: Option<Value>,
}

impl Model {
    /// The model as JSON, which [`from_json`](Self::from_json) reads back exactly, in this release
    /// and every later one. It holds no training rows.
    pub fn to_json(&self) -> String {
        let saved = v2::Saved::new(self);
        serde_json::to_string_pretty(&saved).expect("every key is text, so JSON can hold it")
    }

    /// Reads a saved model. No code is run.
    ///
    /// # Errors
    ///
    /// If the text is damaged or of a newer version; the message gives the cause.
    pub fn from_json(text: &str) -> Result<Self> {
        read(text.trim_start_matches('\u{feff}')).map_err(Error::Model)
    }
}

fn read(text: &str) -> Result<Model, String> {
    let header: Header = serde_json::from_str(text)
        .map_err(|error| format!("the text is not the JSON of a model ({error})"))?;
    let is_ours = header.format.is_some_and(|format| format == FORMAT);
    ensure(is_ours, || format!("its \"format\" is not {FORMAT:?}"))?;
    let model = match header.version.as_ref().and_then(Value::as_u64) {
        Some(1) => parse::<v1::Saved>(text)?.into_model(),
        Some(2) => parse::<v2::Saved>(text)?.into_model(),
        Some(version) if version > FORMAT_VERSION => Err(format!(
            "it has format version {version}, which is newer than the version {FORMAT_VERSION} \
             that this release reads; upgrade tabsight"
        )),
        _ => Err("its \"version\" is not a whole number of at least 1".to_owned()),
    }?;
    model.check().map(|()| model)
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    serde_json::from_str(text).map_err(|error| error.to_string())
}

/// Converts each saved rule, and says which one is damaged.
fn each_rule<T, U>(
    rules: impl IntoIterator<Item = T>,
    convert: impl Fn(T) -> Result<U, String>,
) -> Result<Vec<U>, String> {
    let numbered =
        |(rule, number)| convert(rule).map_err(|cause| format!("in rule {number}, {cause}"));
    rules.into_iter().zip(1..).map(numbered).collect()
}
