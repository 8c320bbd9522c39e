//! Reads the numbers of one column, with a decimal point or a decimal comma.

use crate::error::{Error, Result, quote};

/// Remembers how a column writes its numbers, so that `1,234` is never guessed at.
#[derive(Default)]
pub struct Numbers {
    point: Option<String>,
    comma: Option<String>,
    /// A comma was seen that cannot separate thousands.
    decimal_comma: bool,
    whole: bool,
}

impl Numbers {
    /// Parses one finite number; `what` names it in an error.
    pub fn parse(&mut self, text: &str, what: &str) -> Result<f64> {
        let text = text.trim();
        let parsed = text.parse::<f64>().or_else(|_| text.replacen(',', ".", 1).replace('\u{2212}', "-").parse());
        let number = parsed.ok().filter(|number| number.is_finite()).ok_or_else(|| {
            Error::input(format!("the {what} {} is not a finite number", quote(text)))
                .advise("Check the order of the columns, and write plain numbers such as 12.5 or -3e-2.")
        })?;
        if text.contains('.') {
            self.point.get_or_insert_with(|| text.to_owned());
        } else if let Some((before, after)) = text.split_once(',') {
            let before = before.trim_start_matches(['-', '+', '\u{2212}']);
            self.decimal_comma |= after.len() != 3 || !(1..=3).contains(&before.len()) || before.starts_with('0');
            self.comma.get_or_insert_with(|| text.to_owned());
        } else {
            self.whole = true;
        }
        if let (Some(point), Some(comma)) = (&self.point, &self.comma) {
            return Err(Error::input(format!("{what}s are written both as {} and as {}", quote(point), quote(comma)))
                .advise("Save them with one decimal mark and no thousands separator."));
        }
        // Adding zero turns -0.0 into 0.0.
        Ok(number + 0.0)
    }

    /// Fails if every comma in the column could as well separate thousands.
    pub fn finish(self) -> Result<()> {
        match self.comma {
            Some(comma) if !self.decimal_comma && self.whole => {
                Err(Error::input(format!("the comma in {} could mark decimals or thousands", quote(&comma)))
                    .advise("Save the numbers with a decimal point and no thousands separator."))
            }
            _ => Ok(()),
        }
    }
}
