//! A kernel's choices, as a struct and as text.
#![allow(missing_docs, reason = "a `Space` is for `warpline-bench`, and not part of the API")]

use std::fmt::Debug;

/// Each knob's name and value, as a profile has them.
pub type Values = Vec<(String, String)>;

/// A struct of choices for one kernel. Implement it through [`knobs!`](crate::knobs).
pub trait Knobs: Copy + Debug + PartialEq + Send + Sync + 'static {
    /// The name under which profiles keep its values.
    const KERNEL: &'static str;

    #[doc(hidden)]
    fn listed_values() -> Vec<(&'static str, Vec<String>)>;

    #[doc(hidden)]
    fn own_values(&self) -> Vec<String>;

    /// With knob `k` set to its value number `point[k]`, where there is one, if the constraint then holds.
    #[doc(hidden)]
    fn moved_to(start: Option<Self>, point: &[Option<usize>]) -> Option<Self>;
}

/// Declares a struct of [`Knobs`](crate::tuning::Knobs): each field with the values that it may take, and
/// after `where` any constraint between them.
///
/// A field's type is anything that is `Copy`, `PartialEq` and `Debug`. Profiles hold what `Debug` prints, so
/// keep that and the fields' names as they are. List values in order: the search tries neighbours first.
/// The [module](crate::tuning) has an example.
#[macro_export]
macro_rules! knobs {
    ($(#[$attribute:meta])* $visibility:vis struct $name:ident for $kernel:literal {
        $($(#[$doc:meta])* $knob:ident: $type:ty = [$($value:expr),+ $(,)?]),+ $(,)?
    } $(where $constraint:expr)?) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        $visibility struct $name {
            $($(#[$doc])* $visibility $knob: $type),+
        }

        impl $crate::tuning::Knobs for $name {
            const KERNEL: &'static str = $kernel;

            fn listed_values() -> ::std::vec::Vec<(&'static str, ::std::vec::Vec<::std::string::String>)> {
                let text = $crate::__private::Space::text_of;
                ::std::vec![$((
                    ::core::stringify!($knob),
                    ::std::vec![$({ let value: $type = $value; text(&value) }),+],
                )),+]
            }

            fn own_values(&self) -> ::std::vec::Vec<::std::string::String> {
                ::std::vec![$($crate::__private::Space::text_of(&self.$knob)),+]
            }

            fn moved_to(
                start: ::core::option::Option<Self>,
                point: &[::core::option::Option<usize>],
            ) -> ::core::option::Option<Self> {
                let mut point = point.iter();
                let moved = Self {$($knob: match *point.next()? {
                    ::core::option::Option::Some(at) => *[$($value),+].get(at)?,
                    ::core::option::Option::None => start?.$knob,
                }),+};
                let constraints: &[fn(&Self) -> bool] = &[$($constraint)?];
                constraints.iter().all(|holds| holds(&moved)).then_some(moved)
            }
        }
    };
}

/// A struct of knobs without its type. A point has the number of each knob's value.
#[derive(Clone, Debug)]
pub struct Space {
    pub kernel: &'static str,
    pub knobs: Vec<(&'static str, Vec<String>)>,
    allows: fn(&[usize]) -> bool,
}

impl Space {
    pub fn of<K: Knobs>() -> Self {
        Self {
            kernel: K::KERNEL,
            knobs: K::listed_values(),
            allows: |point| at::<K>(point).is_some(),
        }
    }

    pub fn allows(&self, point: &[usize]) -> bool {
        (self.allows)(point)
    }

    pub fn values_at(&self, point: &[usize]) -> Values {
        self.knobs
            .iter()
            .zip(point)
            .map(|((name, values), &at)| (name.to_string(), values[at].clone()))
            .collect()
    }

    pub fn point_of(&self, values: &Values) -> Option<Vec<usize>> {
        let place =
            |((name, listed), (named, value)): (&(&str, Vec<String>), &(String, String))| {
                listed.iter().position(|listed| listed == value).filter(|_| name == named)
            };
        self.knobs
            .iter()
            .zip(values)
            .map(place)
            .collect::<Option<Vec<_>>>()
            .filter(|point| self.allows(point))
    }

    /// Strings lose their quotes.
    pub fn text_of(value: &dyn Debug) -> String {
        format!("{value:?}").trim_matches('"').into()
    }
}

pub(crate) fn at<K: Knobs>(point: &[usize]) -> Option<K> {
    K::moved_to(None, &point.iter().copied().map(Some).collect::<Vec<_>>())
}

/// `start` with a profile's values, or why they do not suit it. A knob that is newer than the profile stays.
pub(crate) fn with_values<K: Knobs>(start: K, values: &Values) -> Result<K, String> {
    let knobs = K::listed_values();
    let mut point = vec![None; knobs.len()];
    for (name, value) in values {
        let k = knobs
            .iter()
            .position(|knob| knob.0 == name)
            .ok_or(format!("there is no knob `{name}`"))?;
        let listed = &knobs[k].1;
        let at = listed.iter().position(|listed| listed == value);
        point[k] = Some(
            at.ok_or_else(|| format!("`{name}` is one of {}, not {value}", listed.join(", ")))?,
        );
    }
    K::moved_to(Some(start), &point).ok_or("its values do not go together".into())
}
