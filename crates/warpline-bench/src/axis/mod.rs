//! A benchmark's parameters, and NVBench's syntax for overriding them.

use std::fmt;

use crate::Result;

/// No range may have more values, and no benchmark more cases.
pub(crate) const MAX_CASES: usize = 1_000_000;

/// A named list of values for one parameter of a benchmark.
///
/// As in NVBench, a name may end in `{ct}` or `{io}`, which look-ups can leave out.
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
    Text,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Integer(i64),
    /// The exponent, from 0 to 62.
    PowerOfTwo(u32),
    Text(String),
}

impl Value {
    pub fn integer(&self) -> Option<i64> {
        match *self {
            Self::Integer(value) => Some(value),
            Self::PowerOfTwo(exponent) => Some(1 << exponent),
            Self::Text(_) => None,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => value.fmt(f),
            Self::PowerOfTwo(exponent) => f.pad(&format!("2^{exponent}")),
            Self::Text(text) => f.pad(text),
        }
    }
}

impl Axis {
    /// Names of types, such as `F32`. An override can only choose among them.
    pub fn types<'a>(name: &str, types: impl IntoIterator<Item = &'a str>) -> Self {
        Self { kind: Kind::Type, ..Self::texts(name, types) }
    }

    /// Strings.
    pub fn texts<'a>(name: &str, texts: impl IntoIterator<Item = &'a str>) -> Self {
        let values = texts.into_iter().map(|text| Value::Text(text.into())).collect();
        Self { name: name.into(), kind: Kind::Text, values }
    }

    /// Integers.
    pub fn integers(name: &str, integers: impl IntoIterator<Item = i64>) -> Self {
        Self {
            name: name.into(),
            kind: Kind::Integer,
            values: integers.into_iter().map(Value::Integer).collect(),
        }
    }

    /// Integers, given by their exponents.
    ///
    /// # Panics
    ///
    /// If an exponent is over 62.
    pub fn powers_of_two(name: &str, exponents: impl IntoIterator<Item = u32>) -> Self {
        let power =
            |exponent: u32| power_of_two(exponent.into()).unwrap_or_else(|why| panic!("{why}"));
        Self {
            name: name.into(),
            kind: Kind::PowerOfTwo,
            values: exponents.into_iter().map(power).collect(),
        }
    }

    /// The name without `{ct}` or `{io}`.
    pub(crate) fn label(&self) -> &str {
        label_of(&self.name)
    }

    pub(crate) fn apply(&mut self, spec: &Override) -> Result<()> {
        let is_integer = matches!(self.kind, Kind::Integer | Kind::PowerOfTwo);
        if spec.exponents && !is_integer {
            return Err(format!("`[pow2]` is for integers, and `{}` has none", self.label()).into());
        }
        let words = spec.values.split(',');
        self.values = match self.kind {
            Kind::Text => words.map(|word| Value::Text(word.into())).collect(),
            Kind::Type => words.map(|word| self.declared_type(word)).collect::<Result<_>>()?,
            _ if spec.exponents => {
                self.kind = Kind::PowerOfTwo;
                integers(&spec.values)?.into_iter().map(power_of_two).collect::<Result<_>>()?
            }
            _ => {
                self.kind = Kind::Integer;
                integers(&spec.values)?.into_iter().map(Value::Integer).collect()
            }
        };
        Ok(())
    }

    fn declared_type(&self, word: &str) -> Result<Value> {
        let found = self.values.iter().find(|value| value.to_string().eq_ignore_ascii_case(word));
        let listed = || self.values.iter().map(Value::to_string).collect::<Vec<_>>().join(", ");
        Ok(found
            .ok_or_else(|| format!("`{}` has no type `{word}`, but {}", self.label(), listed()))?
            .clone())
    }
}

pub(crate) fn label_of(name: &str) -> &str {
    name.trim_end_matches("{ct}").trim_end_matches("{io}")
}

/// `N=v`, `N=[a,b]`, `N=[lo:hi]` or `N=[lo:hi:step]`, with `[pow2]` after `N` for exponents.
#[derive(Clone, Debug)]
pub(crate) struct Override {
    pub label: String,
    exponents: bool,
    values: String,
}

impl Override {
    pub fn parse(spec: &str) -> Result<Self> {
        let compact: String = spec.split_whitespace().collect();
        let malformed = || {
            format!(
                "`{spec}` is not an axis: write N=v, N=[a,b], N=[lo:hi:step] or N[pow2]=[lo:hi]"
            )
        };
        let (name, values) = compact.split_once('=').ok_or_else(malformed)?;
        let (name, exponents) =
            name.strip_suffix("[pow2]").map_or((name, false), |name| (name, true));
        let values =
            values.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(values);
        if name.is_empty()
            || values.split(',').any(str::is_empty)
            || [name, values].concat().contains(['[', ']'])
        {
            return Err(malformed().into());
        }
        Ok(Self { label: label_of(name).into(), exponents, values: values.into() })
    }
}

/// A list, or a range that includes its end.
fn integers(text: &str) -> Result<Vec<i64>> {
    let parse = |word: &str| word.parse::<i64>().map_err(|_| format!("`{word}` is not an integer"));
    let bounds = match text.contains(':') {
        true => text.split(':').map(parse).collect::<std::result::Result<Vec<_>, _>>()?,
        false => return text.split(',').map(|word| Ok(parse(word)?)).collect(),
    };
    let (low, high, step) = match bounds[..] {
        [low, high] if low <= high => (low, high, 1),
        [low, high, step] if low <= high && step > 0 => (low, high, step as usize),
        _ => {
            return Err(
                format!("`{text}` is not a range: write lo:hi or lo:hi:step, ascending").into()
            );
        }
    };
    let values: Vec<_> = (low..=high).step_by(step).take(MAX_CASES + 1).collect();
    if values.len() > MAX_CASES {
        return Err(format!("`{text}` has more than {MAX_CASES} values").into());
    }
    Ok(values)
}

fn power_of_two(exponent: i64) -> Result<Value> {
    match exponent {
        0..=62 => Ok(Value::PowerOfTwo(exponent as u32)),
        _ => Err(format!("the exponent {exponent} is not from 0 to 62").into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn overridden(mut axis: Axis, spec: &str) -> String {
        match Override::parse(spec).and_then(|spec| axis.apply(&spec)) {
            Ok(()) => axis.values.iter().map(Value::to_string).collect::<Vec<_>>().join(" "),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn integers_take_values_lists_ranges_and_exponents() {
        for (spec, want) in [
            ("N=7", "7"),
            (" N{io} = [ 1, -2 ]", "1 -2"),
            ("N=[2:4]", "2 3 4"),
            ("N[pow2]=[16:28:4]", "2^16 2^20 2^24 2^28"),
            ("N=x", "`x` is not an integer"),
            ("N=[4:2]", "`4:2` is not a range: write lo:hi or lo:hi:step, ascending"),
            ("N=[1:2:0]", "`1:2:0` is not a range: write lo:hi or lo:hi:step, ascending"),
            ("N=[0:9223372036854775807]", "`0:9223372036854775807` has more than 1000000 values"),
            ("N[pow2]=63", "the exponent 63 is not from 0 to 62"),
        ] {
            assert_eq!(overridden(Axis::powers_of_two("N{io}", [3]), spec), want);
        }
    }

    #[test]
    fn types_can_only_be_narrowed() {
        let types = || Axis::types("T{ct}", ["I8", "F32"]);
        assert_eq!(overridden(types(), "T=f32"), "F32");
        assert_eq!(overridden(types(), "T=[i8,u8]"), "`T` has no type `u8`, but I8, F32");
        assert_eq!(overridden(types(), "T[pow2]=1"), "`[pow2]` is for integers, and `T` has none");
    }

    #[test]
    fn malformed_overrides_show_the_syntax() {
        for spec in ["N", "=1", "N=", "N=[]", "N=[1", "N=1,,2", "N[log]=1"] {
            assert!(Override::parse(spec).unwrap_err().to_string().contains("write N=v"), "{spec}");
        }
    }
}
