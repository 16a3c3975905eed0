//! Calls a peer's scan.

use std::{
    ffi::{c_int, c_void},
    ptr,
};

use warpline::{Buffer, Device};
use warpline_bench::Result;

use crate::peer::Peer;

/// Mirrors `ScanCall` in `peers/scan.h`.
#[repr(C)]
pub struct Call {
    input: *const c_void,
    output: *mut c_void,
    keys: *const i32,
    init: *const c_void,
    length: u64,
    scratch: *mut c_void,
    scratch_bytes: usize,
    stream: *mut c_void,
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
            scratch: ptr::null_mut(),
            scratch_bytes: 0,
            stream: ptr::null_mut(),
        }
    }
}

/// One of a peer's scans, with its scratch allocated.
pub struct PeerScan {
    function: unsafe extern "C" fn(*mut Call) -> c_int,
    scratch: Buffer<u8>,
}

impl PeerScan {
    /// The scan `scan_<name>`, ready for calls like `call`. `None` if the peer does not have it.
    pub fn new(
        peer: &'static Peer,
        name: &str,
        device: &Device,
        mut call: Call,
    ) -> Result<Option<Self>> {
        // SAFETY: every scan has this signature, and without scratch it only reports the size.
        unsafe {
            let function: unsafe extern "C" fn(*mut Call) -> c_int =
                *peer.library.get(format!("scan_{name}"))?;
            match function(&raw mut call) {
                NOT_SUPPORTED => return Ok(None),
                status => check(status)?,
            }
            Ok(Some(Self { function, scratch: device.zeros(call.scratch_bytes.max(1))? }))
        }
    }

    /// # Safety
    ///
    /// The call's pointers must be valid on the device, for this scan's types.
    pub unsafe fn run(&mut self, call: Call) -> Result<()> {
        let mut call = Call {
            scratch: self.scratch.as_view_mut().as_mut_ptr().cast(),
            scratch_bytes: self.scratch.len(),
            stream: self.scratch.device().gpu().map_or(ptr::null_mut(), |gpu| gpu.raw_stream()),
            ..call
        };
        // SAFETY: the caller vouches for the rest.
        check(unsafe { (self.function)(&raw mut call) })
    }
}

/// `cudaErrorNotSupported`.
const NOT_SUPPORTED: c_int = 801;

fn check(status: c_int) -> Result<()> {
    if status == 0 {
        Ok(())
    } else {
        Err(format!("the peer failed with CUDA error {status}").into())
    }
}
