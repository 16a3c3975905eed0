//! A job as the host sees it: plain functions and pointers, behind one type parameter.

use std::{any::TypeId, mem, ptr, slice};

use fearless_simd::Simd;

use crate::{
    Combine, Element, Operator, Widen,
    cpu::{lanes::Lanes, memory, tree::MAX_NODES},
    device::ScalarSource,
    op::{Host, Value},
    runs::Runs,
    scan::Job,
};

/// A larger output would not stay in the caches anyway.
const STREAMING_BYTES: usize = 16 << 20;

pub(super) type Register<S, J> = Lanes<S, <J as HostJob>::Value>;

pub(super) trait HostJob: Sync {
    type Input: Element;
    type Value: Element;
    type Output: Element;
    type Key: Element;
    const KEYED: bool;

    fn widen(item: Self::Input) -> Self::Value;
    fn combine(&self, left: Self::Value, right: Self::Value) -> Self::Value;
    fn combine_lanes<S: Simd>(
        left: Register<S, Self>,
        right: Register<S, Self>,
    ) -> Register<S, Self>;
    fn finish(result: Self::Value) -> Self::Output;
    fn same_key(&self, earlier: Self::Key, later: Self::Key) -> bool;

    fn init(&self) -> Option<Self::Value>;
    fn wants_total(&self) -> bool;

    /// The job's memory from an index on.
    fn cursor(&self, index: usize) -> Cursor<Self>;
}

impl<I: Element, O: Widen<I>, Op: Combine<O>, R: Runs> HostJob for Job<'_, I, O, Op, R> {
    type Input = I;
    type Value = Op::Accumulator;
    type Output = O;
    type Key = R::Key;
    const KEYED: bool = R::KEYED;

    #[inline(always)]
    fn widen(item: I) -> Self::Value {
        Op::begin(O::widen(Value::<Host, _>::constant(item))).get()
    }

    #[inline(always)]
    fn combine(&self, left: Self::Value, right: Self::Value) -> Self::Value {
        self.op.combine::<Host>(Value::constant(left), Value::constant(right)).get()
    }

    #[inline(always)]
    fn combine_lanes<S: Simd>(
        left: Register<S, Self>,
        right: Register<S, Self>,
    ) -> Register<S, Self> {
        Lanes::new(Op::combine_lanes::<S>(left.0, right.0))
    }

    #[inline(always)]
    fn finish(result: Self::Value) -> O {
        Op::finish(Value::<Host, _>::constant(result)).get()
    }

    #[inline(always)]
    fn same_key(&self, earlier: R::Key, later: R::Key) -> bool {
        self.runs.same().apply::<Host>((Value::constant(earlier), Value::constant(later))).get()
    }

    #[inline(always)]
    fn init(&self) -> Option<Self::Value> {
        self.init.map(|init| match init {
            ScalarSource::Host(value) => value,
            // SAFETY: it is one item of the host's memory.
            ScalarSource::Device(view) => unsafe { view.as_ptr().read() },
        })
    }

    fn wants_total(&self) -> bool {
        self.total.is_some()
    }

    #[inline(always)]
    fn cursor(&self, index: usize) -> Cursor<Self> {
        // In place, the output's lines have just been read into the cache.
        let streams = self.length * size_of::<O>() >= STREAMING_BYTES
            && !ptr::addr_eq(self.input, self.output);
        Cursor {
            input: self.input.wrapping_add(index),
            keys: self.runs.keys().as_ptr().wrapping_add(index),
            output: self.output.wrapping_add(index),
            is_first: index == 0,
            exclusive: self.exclusive,
            streams,
        }
    }
}

/// A position in a job's arrays. The unsafe methods need the items that they name to exist, and
/// no other thread to be writing them.
pub(super) struct Cursor<J: HostJob + ?Sized> {
    pub input: *const J::Input,
    /// The key before this one can be read too, unless `is_first`.
    pub keys: *const J::Key,
    pub output: *mut J::Output,
    pub is_first: bool,
    pub exclusive: bool,
    /// Whether to write past the caches, which `memory::end_streaming` must then follow.
    pub streams: bool,
}

impl<J: HostJob> Cursor<J> {
    #[inline(always)]
    pub unsafe fn read(&self, at: usize) -> J::Value {
        // SAFETY: the caller vouches for the item.
        J::widen(unsafe { self.input.add(at).read() })
    }

    #[inline(always)]
    pub unsafe fn read_lanes<S: Simd>(&self, simd: S, at: usize) -> Register<S, J> {
        // SAFETY: the caller vouches for the items, and nothing widens a type to itself.
        unsafe {
            if TypeId::of::<J::Input>() == TypeId::of::<J::Value>() {
                Lanes::load(simd, self.input.add(at).cast())
            } else {
                Lanes::from_fn(
                    simd,
                    #[inline(always)]
                    |k| self.read(at + k),
                )
            }
        }
    }

    #[inline(always)]
    pub unsafe fn write(&self, at: usize, results: &[J::Output]) {
        // SAFETY: the caller vouches for the items, and the test for the alignment.
        unsafe {
            let (to, bytes) = (self.output.add(at), size_of_val(results));
            if self.streams && (to.addr() | bytes).is_multiple_of(memory::STREAM_BYTES) {
                memory::stream(to.cast(), results.as_ptr().cast(), bytes);
            } else {
                ptr::copy_nonoverlapping(results.as_ptr(), to, results.len());
            }
        }
    }

    #[inline(always)]
    pub unsafe fn write_lanes<S: Simd>(&self, at: usize, registers: &[Register<S, J>]) {
        // SAFETY: the caller vouches for the items, and all zeros is a valid element.
        unsafe {
            if TypeId::of::<J::Output>() == TypeId::of::<J::Value>() {
                let results = Lanes::flatten(registers);
                return self
                    .write(at, slice::from_raw_parts(results.as_ptr().cast(), results.len()));
            }
            for (k, results) in registers.iter().map(Lanes::as_slice).enumerate() {
                let mut finished: [J::Output; MAX_NODES] = mem::zeroed();
                for (finished, &result) in finished.iter_mut().zip(results) {
                    *finished = J::finish(result);
                }
                self.write(at + k * results.len(), &finished[..results.len()]);
            }
        }
    }

    /// Asks for `count` items and their keys, which need not exist.
    #[inline(always)]
    pub fn prefetch(&self, at: usize, count: usize) {
        memory::prefetch(self.input.wrapping_add(at), count);
        if J::KEYED {
            memory::prefetch(self.keys.wrapping_add(at), count);
        }
    }
}
