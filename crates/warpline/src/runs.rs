//! How an input is divided into runs that are treated apart.
//!
//! These types only appear as a parameter of [`Scan`](crate::Scan); its methods make them.

use crate::{Element, Operator, View, op::Equal};

/// A way to divide an input into runs. This trait is sealed.
pub trait Runs: Copy + Sync + sealed::Keys {}

/// The whole input is one run.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Whole;

/// A run ends where neighbouring keys differ.
#[derive(Clone, Copy, Debug)]
pub struct ByKey<'a, K: Element, Same = Equal> {
    pub(crate) keys: View<'a, K>,
    pub(crate) same: Same,
}

impl Runs for Whole {}
impl<K: Element, Same: Operator<(K, K), Output = bool>> Runs for ByKey<'_, K, Same> {}

mod sealed {
    use super::{ByKey, Element, Equal, Operator, View, Whole};

    pub trait Keys {
        const KEYED: bool;
        type Key: Element;
        type Same: Operator<(Self::Key, Self::Key), Output = bool>;

        /// Empty unless `KEYED`.
        fn keys(&self) -> View<'_, Self::Key>;
        fn same(&self) -> Self::Same;
    }

    impl Keys for Whole {
        const KEYED: bool = false;
        type Key = u8;
        type Same = Equal;

        #[inline]
        fn keys(&self) -> View<'_, u8> {
            View::from(&[])
        }

        #[inline]
        fn same(&self) -> Equal {
            Equal
        }
    }

    impl<K: Element, Same: Operator<(K, K), Output = bool>> Keys for ByKey<'_, K, Same> {
        const KEYED: bool = true;
        type Key = K;
        type Same = Same;

        fn keys(&self) -> View<'_, K> {
            self.keys
        }

        fn same(&self) -> Same {
            self.same
        }
    }
}
