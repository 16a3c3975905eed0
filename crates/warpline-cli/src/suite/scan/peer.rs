//! What a peer's scan is given.

use std::{ffi::c_void, ptr};

/// Mirrors `ScanCall` in `peers/scan.h`, up to its workspace.
#[repr(C)]
pub struct Call {
    input: *const c_void,
    output: *mut c_void,
    keys: *const i32,
    init: *const c_void,
    length: u64,
}

impl Call {
    pub fn new<I, O>(
        input: *const I,
        output: *mut O,
        keys: *const i32,
        init: Option<&O>,
        length: usize,
    ) -> Self {
        Self {
            input: input.cast(),
            output: output.cast(),
            keys,
            init: init.map_or(ptr::null(), |init| ptr::from_ref(init).cast()),
            length: length as u64,
        }
    }
}
