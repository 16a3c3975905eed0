//! Rows of evenly spaced items, as the elementwise and the reducing engine see their operands.

use std::ptr;

use crate::{Element, View};

/// The widest access that a GPU makes.
pub const VECTOR_BYTES: usize = 16;

/// The items of each operand of a call.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Extent {
    pub rows: usize,
    pub length: usize,
}

/// Where an operand's items lie, in bytes. Mirrors `Strided` in `fetch.cuh`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Strided {
    /// Item 0 of row 0.
    pub first: *mut u8,
    pub inc: isize,
    pub stride: isize,
    /// The view around the items, all of which a wide load may read.
    view_start: usize,
    view_bytes: usize,
}

// SAFETY: it points to plain data, and threads that share it write different items.
unsafe impl Sync for Strided {}

impl Strided {
    /// The three numbers count items.
    pub fn new<T: Element>(view: View<'_, T>, first: usize, inc: isize, stride: usize) -> Self {
        let size = size_of::<T>();
        Self {
            first: view.as_ptr().wrapping_add(first).cast_mut().cast(),
            inc: inc * size as isize,
            stride: (stride * size) as isize,
            view_start: view.as_ptr().addr(),
            view_bytes: view.len() * size,
        }
    }

    /// One value of the host's, in every place.
    pub fn repeating<T: Element>(value: &T) -> Self {
        let first = ptr::from_ref(value).cast_mut().cast();
        Self { first, inc: 0, stride: 0, view_start: 0, view_bytes: 0 }
    }

    #[inline(always)]
    pub fn at(&self, row: usize, index: usize) -> *mut u8 {
        self.first.wrapping_offset(row as isize * self.stride + index as isize * self.inc)
    }

    /// How a GPU's thread can read units of so many `items`. A row's first unit may start before
    /// the row: `skew` is by how many bytes in row 0, and by how many more in each next one.
    pub fn access(&self, item_bytes: usize, items: usize, skew: [usize; 2]) -> Access {
        let misalignment =
            self.first.addr().wrapping_sub(skew[0]) | (self.stride as usize).wrapping_sub(skew[1]);
        let is_wide =
            self.inc == item_bytes as isize && (items * item_bytes).is_multiple_of(VECTOR_BYTES);
        match self.inc {
            0 => Access::Repeated,
            _ if !is_wide => Access::Itemwise,
            _ if misalignment.is_multiple_of(VECTOR_BYTES) => Access::Aligned,
            _ => Access::Shifted,
        }
    }
}

/// `fetch.cuh` has the same names, and explains them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Aligned,
    Shifted,
    Itemwise,
    Repeated,
}
