//! NVBench's syntax for overriding an axis.

use std::str::FromStr;

use super::{Axis, Kind, MAX_CASES, Value, label_of, rounded};
use crate::Result;

/// `N=v`, `N=[a,b]`, `N=[lo:hi]` or `N=[lo:hi:step]`, with `[pow2]` after `N` for exponents.
#[derive(Clone, Debug)]
pub(crate) struct Override {
    label: String,
    exponents: bool,
    words: Vec<String>,
}

impl FromStr for Override {
    type Err = String;

    fn from_str(spec: &str) -> std::result::Result<Self, String> {
        let malformed = "write N=v, N=[a,b], N=[lo:hi:step] or N[pow2]=[lo:hi]";
        let (name, values) = spec.split_once('=').ok_or(malformed)?;
        let (name, values) = (compact(name), values.trim());
        let (name, exponents) =
            name.strip_suffix("[pow2]").map_or((&*name, false), |name| (name, true));
        let values =
            values.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(values);
        let words: Vec<String> = values.split(',').map(|word| word.trim().into()).collect();
        if name.is_empty()
            || words.iter().any(String::is_empty)
            || [name, values].concat().contains(['[', ']'])
        {
            return Err(malformed.into());
        }
        Ok(Self { label: label_of(name).into(), exponents, words })
    }
}

impl Override {
    pub fn label(&self) -> &str {
        &self.label
    }

    pub fn is_for(&self, axis: &Axis) -> bool {
        self.label == compact(axis.label())
    }

    /// What `declared` becomes.
    pub fn of(&self, declared: &Axis) -> Result<Axis> {
        let (kind, values) = match declared.kind {
            Kind::Integer | Kind::PowerOfTwo if self.exponents => {
                let powers = self.integers()?.into_iter().map(Value::power_of_two);
                (Kind::PowerOfTwo, powers.collect::<Result<_>>()?)
            }
            Kind::Integer | Kind::PowerOfTwo => {
                (Kind::Integer, self.integers()?.into_iter().map(Value::Integer).collect())
            }
            _ if self.exponents => {
                return Err(
                    format!("`[pow2]` is for integers, and `{}` has none", self.label).into()
                );
            }
            Kind::Float => (Kind::Float, self.floats()?.into_iter().map(Value::Float).collect()),
            Kind::Text => (Kind::Text, self.words.iter().cloned().map(Value::Text).collect()),
            Kind::Type => {
                let find = |word: &String| {
                    declared_type(declared, word).ok_or_else(|| {
                        format!("`{}` has no type `{word}`, but {}", self.label, declared.listed())
                    })
                };
                (Kind::Type, self.words.iter().map(find).collect::<std::result::Result<_, _>>()?)
            }
        };
        Ok(Axis { name: declared.name.clone(), kind, values })
    }

    /// Without the types that `axis` lacks and one of `others` has.
    pub fn shared_with(&self, axis: &Axis, others: &[&Axis]) -> Self {
        let has = |axis: &Axis, word: &str| declared_type(axis, word).is_some();
        let mut spec = self.clone();
        if axis.kind == Kind::Type {
            spec.words.retain(|word| has(axis, word) || !others.iter().any(|axis| has(axis, word)));
        }
        spec
    }

    fn integers(&self) -> Result<Vec<i64>> {
        self.numbers("an integer", 1, |low, high, step| {
            (low..=high).step_by(step as usize).take(MAX_CASES + 1).collect()
        })
    }

    fn floats(&self) -> Result<Vec<f64>> {
        let floats = self.numbers("a number", 1.0, |low: f64, high, step| {
            // The margin keeps the end of 0:0.3:0.1, and the rounding makes it 0.3.
            let steps = (((high - low) / step + 1e-9) as usize).min(MAX_CASES);
            (0..=steps).map(|k| rounded(low + k as f64 * step)).collect()
        })?;
        match floats.iter().find(|x| !x.is_finite()) {
            Some(x) => Err(format!("`{x}` is not a finite number").into()),
            None => Ok(floats),
        }
    }

    /// Each word is a number, or a range that includes its end.
    fn numbers<T: FromStr + PartialOrd + Default + Copy>(
        &self,
        kind: &str,
        one: T,
        range: impl Fn(T, T, T) -> Vec<T>,
    ) -> Result<Vec<T>> {
        let parse = |word: &str| word.parse::<T>().map_err(|_| format!("`{word}` is not {kind}"));
        let mut numbers = Vec::new();
        for word in self.words.iter().map(|word| compact(word)) {
            match word.split(':').map(parse).collect::<std::result::Result<Vec<_>, _>>()?[..] {
                [number] => numbers.push(number),
                [low, high] if low <= high => numbers.extend(range(low, high, one)),
                [low, high, step] if low <= high && step > T::default() => {
                    numbers.extend(range(low, high, step));
                }
                _ => {
                    let advice = "write lo:hi or lo:hi:step, ascending";
                    return Err(format!("`{word}` is not a range: {advice}").into());
                }
            }
            if numbers.len() > MAX_CASES {
                return Err(format!("`{word}` has more than {MAX_CASES} values").into());
            }
        }
        Ok(numbers)
    }
}

fn declared_type(axis: &Axis, word: &str) -> Option<Value> {
    let is_it = |value: &&Value| compact(&value.to_string()).eq_ignore_ascii_case(&compact(word));
    axis.values.iter().find(is_it).cloned()
}

fn compact(text: &str) -> String {
    text.split_whitespace().collect()
}

#[cfg(test)]
mod tests {
    use proptest::{
        collection::vec,
        sample::select,
        test_runner::{Config, RngAlgorithm, TestRng, TestRunner},
    };

    use super::*;

    fn overridden(axis: &Axis, spec: &str) -> String {
        let axis = spec.parse::<Override>().unwrap().of(axis);
        axis.map_or_else(|error| error.to_string(), |axis| axis.listed())
    }

    #[test]
    fn integers_take_values_lists_ranges_and_exponents() {
        for (spec, want) in [
            ("N=7", "7"),
            (" N{io} = [ 1, -2 ]", "1, -2"),
            ("N=[2 : 4, 9]", "2, 3, 4, 9"),
            ("N[pow2]=[16:28:4]", "2^16, 2^20, 2^24, 2^28"),
            ("N=x", "`x` is not an integer"),
            ("N=[4:2]", "`4:2` is not a range: write lo:hi or lo:hi:step, ascending"),
            ("N=[1:2:0]", "`1:2:0` is not a range: write lo:hi or lo:hi:step, ascending"),
            ("N=[0:9223372036854775807]", "`0:9223372036854775807` has more than 1000000 values"),
            ("N[pow2]=63", "the exponent 63 is not from 0 to 62"),
        ] {
            assert_eq!(overridden(&Axis::powers_of_two("N{io}", [3]), spec), want);
        }
    }

    #[test]
    fn a_range_of_floats_keeps_its_end() {
        for (spec, want) in [
            ("X=[0:0.3:0.1]", "0, 0.1, 0.2, 0.3"),
            ("X=[1e-3,2]", "0.001, 2"),
            ("X=nan", "`NaN` is not a finite number"),
            ("X=[0:inf]", "`0:inf` has more than 1000000 values"),
        ] {
            assert_eq!(overridden(&Axis::floats("X", [1.0]), spec), want);
        }
    }

    #[test]
    fn types_can_only_be_narrowed() {
        let types = &Axis::types("T{ct}", ["I8", "F32"]);
        assert_eq!(overridden(types, "T=f32"), "F32");
        assert_eq!(overridden(types, "T=[i8,u8]"), "`T` has no type `u8`, but I8, F32");
        assert_eq!(overridden(types, "T[pow2]=1"), "`[pow2]` is for integers, and `T` has none");
    }

    #[test]
    fn texts_keep_their_inner_spaces() {
        assert_eq!(overridden(&Axis::texts("S", ["x"]), "S=[ a b , c:d ]"), "a b, c:d");
    }

    #[test]
    fn any_override_gives_an_error_or_a_bounded_axis() {
        let pieces = [
            "[",
            "]",
            ":",
            ",",
            " ",
            "-",
            "0",
            "7",
            "64",
            ".5",
            "1e308",
            "1e-320",
            "nan",
            "9223372036854775807",
            "é",
            "=",
            "F32",
        ];
        let spec = (
            select(&["N=", "N=[", "N[pow2]=[", "N{", ""][..]),
            vec(select(pieces.to_vec()), 0..9),
            select(&["", "]"][..]),
        );
        let axes = [
            Axis::integers("N", [1]),
            Axis::floats("N", [1.0]),
            Axis::types("N", ["F32"]),
            Axis::texts("N", ["x"]),
        ];
        let check = |(head, body, tail): (&str, Vec<&str>, &str)| {
            let spec = [head, &body.concat(), tail].concat().parse::<Override>();
            for axis in spec.iter().flat_map(|spec| axes.iter().flat_map(|axis| spec.of(axis))) {
                assert!((1..=MAX_CASES + 1).contains(&axis.values.len()));
            }
            Ok(())
        };
        let seeded = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
        TestRunner::new_with_rng(Config::with_cases(20_000), seeded).run(&spec, check).unwrap();
    }

    #[test]
    fn malformed_overrides_show_the_syntax() {
        for spec in ["N", "=1", "N=", "N=[]", "N=[1", "N=1,,2", "N[log]=1"] {
            assert!(spec.parse::<Override>().unwrap_err().contains("write N=v"), "{spec}");
        }
    }
}
