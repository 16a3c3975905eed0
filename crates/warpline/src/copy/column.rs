//! Arrays of starts, lengths and offsets, of any of their types.

use std::ops::Range;

use crate::{Element, View, ViewMut};

/// What starts, lengths, offsets and row numbers can be: `u32`, `u64`, `i32` or `i64`. A negative
/// one is out of bounds. This trait is sealed.
pub trait Integer: Element + sealed::Integer {}

pub(super) mod sealed {
    pub trait Integer {
        const INDEX_KIND: super::Kind;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    U32,
    U64,
    I32,
    I64,
}

macro_rules! indices {
    ($($t:ty: $kind:ident),*) => {$(
        impl Integer for $t {}
        impl sealed::Integer for $t {
            const INDEX_KIND: Kind = Kind::$kind;
        }
    )*};
}
indices!(u32: U32, u64: U64, i32: I32, i64: I64);

/// Evaluates `$body` with `$t` the kind's type.
macro_rules! with_type {
    ($kind:expr, $t:ident => $body:expr) => {
        with_type!($kind, $t => $body; U32 u32, U64 u64, I32 i32, I64 i64)
    };
    ($kind:expr, $t:ident => $body:expr; $($name:ident $type:ty),*) => {
        match $kind {
            $(Kind::$name => {
                type $t = $type;
                #[allow(clippy::unnecessary_cast, reason = "it is so for one of the types")]
                $body
            })*
        }
    };
}

impl Kind {
    pub fn name(self) -> &'static str {
        with_type!(self, T => std::any::type_name::<T>())
    }

    pub fn max(self) -> u64 {
        with_type!(self, T => T::MAX as u64)
    }

    fn bytes(self) -> usize {
        with_type!(self, T => size_of::<T>())
    }
}

/// A view without its type, so that little code is generic.
#[derive(Clone, Copy, Debug)]
pub struct Column<'a> {
    pub bytes: View<'a, u8>,
    pub kind: Kind,
}

impl<'a> Column<'a> {
    pub fn new<I: Integer>(view: impl Into<View<'a, I>>) -> Self {
        Self { bytes: view.into().bytes(), kind: I::INDEX_KIND }
    }

    pub fn len(&self) -> usize {
        self.bytes.len() / self.kind.bytes()
    }

    #[inline(always)]
    fn items<T: Element>(&self) -> &'a [T] {
        self.bytes
            .cast()
            .ok()
            .and_then(|view| view.as_host_slice())
            .expect("they are the CPU's `T`s")
    }

    /// Negative numbers become huge ones.
    #[inline(always)]
    pub fn read(&self, range: Range<usize>, numbers: &mut [u64]) {
        with_type!(self.kind, T => {
            numbers.iter_mut().zip(&self.items::<T>()[range]).for_each(|(to, &from)| *to = from as u64);
        })
    }

    /// Replaces rows by their starts among these offsets, and gives their lengths. Those of a row
    /// that does not exist, or ends before it starts, are huge.
    #[inline(always)]
    pub fn look_up(&self, rows: &mut [u64], lengths: &mut [u64]) {
        with_type!(self.kind, T => {
            let offsets = self.items::<T>();
            for (row, length) in rows.iter_mut().zip(lengths) {
                (*row, *length) = match offsets.get(usize::try_from(*row).unwrap_or(usize::MAX)..) {
                    Some(&[start, end, ..]) => (start as u64, (end as u64).wrapping_sub(start as u64)),
                    _ => (0, u64::MAX),
                };
            }
        })
    }
}

#[derive(Debug)]
pub struct ColumnMut<'a> {
    pub bytes: ViewMut<'a, u8>,
    pub kind: Kind,
}

impl<'a> ColumnMut<'a> {
    pub fn new<I: Integer>(view: impl Into<ViewMut<'a, I>>) -> Self {
        Self { bytes: view.into().bytes(), kind: I::INDEX_KIND }
    }

    pub fn as_column(&self) -> Column<'_> {
        Column { bytes: self.bytes.as_view(), kind: self.kind }
    }

    pub fn raw(&mut self) -> RawColumn {
        RawColumn {
            start: self.bytes.as_mut_ptr(),
            kind: self.kind,
            buffer: self.bytes.as_view().buffer(),
        }
    }
}

/// A [`ColumnMut`] that several threads write parts of.
#[derive(Clone, Copy)]
pub struct RawColumn {
    pub start: *mut u8,
    pub kind: Kind,
    pub buffer: u64,
}

impl RawColumn {
    /// # Safety
    ///
    /// The items from `at` on must be the CPU's, and this thread's to write.
    #[inline(always)]
    pub unsafe fn write(self, at: usize, numbers: &[u64]) {
        with_type!(self.kind, T => {
            for (k, &number) in numbers.iter().enumerate() {
                // SAFETY: the caller vouches for the item.
                unsafe { self.start.cast::<T>().add(at + k).write(number as T) };
            }
        })
    }

    pub fn item_bytes(self) -> usize {
        self.kind.bytes()
    }
}
