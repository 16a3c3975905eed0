//! A benchmark's parameters.

mod space;
mod spec;

use std::fmt;

pub(crate) use space::{Space, no_axis};
pub(crate) use spec::Override;

use crate::Result;

/// No range may have more values, and no benchmark more cases.
const MAX_CASES: usize = 1_000_000;

/// A named list of values for one parameter of a benchmark.
///
/// As in NVBench, a name may end in `{ct}` or `{io}`, which look-ups can leave out. Both guide
/// [tuning](crate#tuning).
#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    pub(crate) name: String,
    pub(crate) kind: Kind,
    pub(crate) values: Vec<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Type,
    Integer,
    PowerOfTwo,
    Float,
    Text,
}

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Integer(i64),
    /// The exponent, from 0 to 62.
    PowerOfTwo(u32),
    Float(f64),
    Text(String),
}

impl Value {
    fn power_of_two(exponent: i64) -> Result<Self> {
        match exponent {
            0..=62 => Ok(Self::PowerOfTwo(exponent as u32)),
            _ => Err(format!("the exponent {exponent} is not from 0 to 62").into()),
        }
    }

    pub fn integer(&self) -> Option<i64> {
        match *self {
            Self::Integer(value) => Some(value),
            Self::PowerOfTwo(exponent) => Some(1 << exponent),
            Self::Float(_) | Self::Text(_) => None,
        }
    }

    /// As programs read it: a power of two is written out.
    pub fn plain(&self) -> String {
        self.integer().map_or_else(|| self.to_string(), |integer| integer.to_string())
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.plain() == other.plain()
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => value.fmt(f),
            Self::PowerOfTwo(exponent) => f.pad(&format!("2^{exponent}")),
            Self::Float(value) => value.fmt(f),
            Self::Text(text) => f.pad(text),
        }
    }
}

impl Axis {
    /// Names of types, such as `F32`. An override can only choose among them.
    /// [`Benchmark::typed`](crate::Benchmark::typed) makes one from the types themselves.
    pub fn types(name: &str, types: impl IntoIterator<Item: AsRef<str>>) -> Self {
        Self { kind: Kind::Type, ..Self::texts(name, types) }
    }

    /// Strings.
    pub fn texts(name: &str, texts: impl IntoIterator<Item: AsRef<str>>) -> Self {
        Self::new(name, Kind::Text, texts.into_iter().map(|text| Value::Text(text.as_ref().into())))
    }

    /// Integers.
    pub fn integers(name: &str, integers: impl IntoIterator<Item = i64>) -> Self {
        Self::new(name, Kind::Integer, integers.into_iter().map(Value::Integer))
    }

    /// Integers, given by their exponents.
    ///
    /// # Panics
    ///
    /// If an exponent is over 62.
    pub fn powers_of_two(name: &str, exponents: impl IntoIterator<Item = u32>) -> Self {
        let power = |exponent: u32| {
            Value::power_of_two(exponent.into()).unwrap_or_else(|why| panic!("{name}: {why}"))
        };
        Self::new(name, Kind::PowerOfTwo, exponents.into_iter().map(power))
    }

    /// Floating-point numbers.
    pub fn floats(name: &str, floats: impl IntoIterator<Item = f64>) -> Self {
        Self::new(name, Kind::Float, floats.into_iter().map(Value::Float))
    }

    fn new(name: &str, kind: Kind, values: impl Iterator<Item = Value>) -> Self {
        // One too many is enough to refuse an endless range.
        Self { name: name.into(), kind, values: values.take(MAX_CASES + 1).collect() }
    }

    /// The name without `{ct}` or `{io}`.
    pub(crate) fn label(&self) -> &str {
        label_of(&self.name)
    }

    pub(crate) fn is_size(&self) -> bool {
        matches!(self.kind, Kind::Integer | Kind::PowerOfTwo) && names_a_size(&self.name)
    }

    pub(crate) fn listed(&self) -> String {
        self.values.iter().map(Value::to_string).collect::<Vec<_>>().join(", ")
    }
}

pub(crate) fn label_of(name: &str) -> &str {
    name.trim_end_matches("{ct}").trim_end_matches("{io}")
}

/// To 15 digits, which undoes the error of stepping through a range.
pub(crate) fn rounded(x: f64) -> f64 {
    format!("{x:.14e}").parse().unwrap_or(x)
}

/// Whether an axis of integers with this name is the problem's size.
pub(crate) fn names_a_size(name: &str) -> bool {
    let usual = ["elements", "items", "size", "length", "bytes", "n"];
    name.ends_with("{io}") || usual.iter().any(|word| name.eq_ignore_ascii_case(word))
}
