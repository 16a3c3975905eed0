//! One value, wherever it is.

use super::{Buffer, Device, View};
use crate::{Element, Result, error::check_length};

/// A single value as a call's argument: the value itself, or a buffer or view of one item, which
/// earlier work on the device may still be computing.
#[derive(Clone, Copy, Debug)]
pub struct Scalar<'a, T: Element>(pub(crate) Source<'a, T>);

#[derive(Clone, Copy, Debug)]
pub(crate) enum Source<'a, T: Element> {
    Host(T),
    Device(View<'a, T>),
}

impl<T: Element> Scalar<'_, T> {
    pub(crate) fn check(&self, argument: &'static str, device: &Device) -> Result<()> {
        let Source::Device(view) = self.0 else { return Ok(()) };
        device.check_owns(argument, view)?;
        check_length(argument, view.len(), 1, "it is a single value")
    }
}

impl<T: Element> From<T> for Scalar<'_, T> {
    fn from(value: T) -> Self {
        Self(Source::Host(value))
    }
}

impl<'a, T: Element> From<View<'a, T>> for Scalar<'a, T> {
    fn from(view: View<'a, T>) -> Self {
        Self(Source::Device(view))
    }
}

impl<'a, T: Element> From<&'a Buffer<T>> for Scalar<'a, T> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        buffer.as_view().into()
    }
}
