//! Compiles the kernels with the vendors' real compilers, for real cards, with no card present.
//!
//! The emulator poses as the card, so the library plans and compiles what that card would get.

use std::env;

use warpline::{
    BatchCopy, Bins, Carry, Combine, Device, Element, Error, Expand, Factorize, Gather, Histogram,
    Lazy, Map, Merge, Reduce, RunLengthEncode, Sampler, Scan, Scatter, Search, Select, Sort,
    SortBy, Widen, bf16,
    blas::{self, Layout},
    f16,
    gpu::write_headers,
    histogram::Sample,
    map::BitsMut,
    op::{Equal, ExactSum, Function, Max, Sum},
    operator,
};
use warpline_emulator::Card;

use crate::{
    arithmetic::{self, Row},
    block, elementary,
    merge::{by_last, by_remainder},
    operators::{Affine, Mixed, Wide, compose, compose_f64, heisenberg, merge, span},
    support::{EMULATOR, emulator_options},
};

/// Enough for many waves on any card.
const LONG_BYTES: usize = 32 << 20;

/// Asserts that a scan of each length compiles and loads a kernel of its own.
fn compile<I: Element, O: Widen<I>>(device: &Device, op: impl Combine<O>, lengths: &[usize]) {
    for &length in lengths {
        let (input, mut output) =
            (device.zeros::<I>(length).unwrap(), device.zeros::<O>(length).unwrap());
        loads_a_kernel(|| Scan::inclusive(op).run(device, &input, &mut output));
    }
}

fn compile_by_key<T: Element, K: Element>(device: &Device, op: impl Combine<T>, lengths: &[usize]) {
    for &length in lengths {
        let (keys, mut items) =
            (device.zeros::<K>(length).unwrap(), device.zeros::<T>(length).unwrap());
        loads_a_kernel(|| Scan::inclusive(op).by_key(&keys).run_in_place(device, &mut items));
    }
}

/// A channel for each way of finding a bin.
fn compile_histogram<T: Sample>(device: &Device, row_length: usize, even_bins: usize) {
    let bins = [
        Bins::even(0, 64, even_bins),
        Bins::from_edges(&[0, 11, 19, 31, 40]),
        Bins::from_edges(&[0, 50, 52, 55, 57, 120]),
        Bins::from_edges(&[0.0, 1.0, 2.0, 4.0, 1e4, 1e9, 1e30]),
    ];
    let histogram = Histogram::per_channel(bins.map(Result::unwrap)).region(2, row_length, 32);
    let samples = device.zeros::<T>(64).unwrap();
    let mut counts = device.zeros::<u64>(even_bins + 15).unwrap();
    loads_a_kernel(|| histogram.run(device, &samples, &mut counts));
}

/// Each mapping of the two engines, and each way to read an operand.
fn compile_blas(device: &Device) {
    let [x, mut y] = [LONG_BYTES / 4; 2].map(|length| device.zeros::<f32>(length).unwrap());
    let (long, short) = (Layout::new(x.len() / 2 - 3), Layout::new(127).batches(9, 127));
    loads_a_kernel(|| blas::axpy(device, x.slice(..9), x.slice(1..), short, &mut y, short));
    loads_a_kernel(|| blas::dot(device, &x, long, &x, long.inc(2), y.slice_mut(..1)));
    loads_a_kernel(|| blas::nrm2(device, &x, short, y.slice_mut(..9)));
    let [mut a, mut b, mut c, d] = [1; 4].map(|length| device.zeros::<f64>(length).unwrap());
    let mut rotation = device.zeros(1).unwrap();
    loads_a_kernel(|| {
        blas::rotmg(device, &mut a, &mut b, &mut c, &d, Layout::new(1), &mut rotation)
    });
    let [wide, mut totals] = [2 * 99, 2].map(|length| device.zeros::<Wide>(length).unwrap());
    loads_a_kernel(|| Reduce::new(span).rows(2, 99).run(device, &wide, &mut totals));
}

fn compile_pipelines(device: &Device) {
    let [x, mut y, mut z] = [LONG_BYTES / 4; 3].map(|length| device.zeros::<u32>(length).unwrap());
    let (flags, halves) =
        (device.zeros::<u8>(x.len()).unwrap(), device.zeros::<bf16>(x.len()).unwrap());
    let ([wide, mut wider], mut count) =
        ([9999; 2].map(|length| device.zeros::<Wide>(length).unwrap()), device.zeros(1).unwrap());
    loads_a_kernel(|| Scan::inclusive(Sum).along(&[1 << 13, 1 << 10], 0).run(device, &x, &mut y));
    loads_a_kernel(|| Scan::inclusive(Sum).by_flags(&flags).reverse().run(device, &x, &mut y));
    loads_a_kernel(|| Select::flagged(&flags).run(device, &x, &mut y, &mut count));
    loads_a_kernel(|| Select::bits(&flags, 3).run(device, &wide, &mut wider, &mut count));
    loads_a_kernel(|| RunLengthEncode::new().run(device, &x, &mut y, &mut z, &mut count));
    loads_a_kernel(|| Reduce::new(Sum).by_key(&x).run(device, &x, &mut y, &mut z, &mut count));
    loads_a_kernel(|| {
        Reduce::new(Sum).init(0).by_offsets(x.slice(..3)).run(device, &x, y.slice_mut(..2))
    });
    loads_a_kernel(|| {
        Sort::descending().nans_last().by_offsets(x.slice(..9)).argsort(device, &halves, &mut y)
    });
    loads_a_kernel(|| Map::cast().run(device, halves.limit(&count), &mut y));
    loads_a_kernel(|| Gather::new(&flags).run(device, &x, &mut y));
    loads_a_kernel(|| Scatter::new(x.slice(..9999)).run(device, &wide, &mut wider));
    loads_a_kernel(|| Search::lower_bound().run(device, &x, &x, &mut y));
}

fn compile_map<T: Element>(device: &Device, function: impl Function<(T, T), Output = [T; 10]>) {
    let (x, mut y) = (device.zeros(1).unwrap(), device.zeros(1).unwrap());
    loads_a_kernel(|| Map::new(function).run(device, (&x, &x), &mut y));
}

/// Each form of a lazy array, and each kernel that reads or writes one.
fn compile_fusions(device: &Device) {
    let (length, shape) = (LONG_BYTES / 4, [1 << 10, 1 << 13]);
    let [a, b, mut h] = [length; 3].map(|length| device.zeros::<bf16>(length).unwrap());
    let [x, mut y] = [length; 2].map(|length| device.zeros::<u32>(length).unwrap());
    let [bytes, mut bits] = [length, length / 8].map(|length| device.zeros::<u8>(length).unwrap());
    let (steps, mut count) = (Map::new(step).of((&a, &b)), device.zeros(1).unwrap());
    let recurrence = || Scan::inclusive(compose);
    loads_a_kernel(|| recurrence().finish(state).run(device, &steps, &mut h));
    for axis in [0, 1] {
        loads_a_kernel(|| {
            recurrence().along(&shape, axis).finish(state).run(device, &steps, &mut h)
        });
    }
    loads_a_kernel(|| Reduce::new(Sum).along(&shape, 0).run(device, &x, y.slice_mut(..1 << 13)));

    let (turned, flags) = (x.strided(&shape, &[1, 1 << 10]), Lazy::bits(&bytes, 3, length));
    let rows = Gather::new(x.slice(..1 << 13)).width(1 << 10).of(&x);
    let keys = Map::new(mixed.with(7)).indexed().of((&rows, &x, &flags));
    loads_a_kernel(|| Reduce::new(Sum).run(device, &keys, y.slice_mut(..1)));
    loads_a_kernel(|| Select::flagged(&flags).run(device, &turned, &mut y, &mut count));
    loads_a_kernel(|| Sort::ascending().run(device, &keys, &mut y));
    loads_a_kernel(|| Histogram::new(Bins::even(0, 9, 9)?).run(device, &keys, y.slice_mut(..9)));
    loads_a_kernel(|| Map::new(Equal).run(device, (&keys, &x), BitsMut::new(&mut bits)));
}

/// Resumed scans, independent runs and exact sums, each along rows and along columns.
fn compile_reproducible(device: &Device) {
    let (length, shape) = (LONG_BYTES / 4, [1 << 13, 1 << 10]);
    let [x, mut y] = [length; 2].map(|length| device.zeros::<f32>(length).unwrap());
    let [mut one, mut many] = [1, shape[1]].map(|lines| Carry::new(device, lines).unwrap());
    let (scan, offsets) = (|| Scan::inclusive(Sum), device.zeros::<u32>(2).unwrap());
    loads_a_kernel(|| Scan::inclusive(Sum).resume(&mut one).run(device, &x, &mut y));
    loads_a_kernel(|| {
        Scan::inclusive(Sum).resume(&mut many).along(&shape, 0).run(device, &x, &mut y)
    });
    loads_a_kernel(|| scan().by_offsets(&offsets).independent_runs().run(device, &x, &mut y));
    let rows = Reduce::new(Sum).init(0.0).by_offsets(&offsets).independent_runs();
    loads_a_kernel(|| rows.run(device, &x, y.slice_mut(..1)));
    loads_a_kernel(|| scan().along(&shape, 0).by_line_offsets(&offsets).run(device, &x, &mut y));
    let columns = Reduce::new(Sum).init(0.0).along(&shape, 0).by_line_offsets(&offsets);
    loads_a_kernel(|| columns.run(device, &x, y.slice_mut(..shape[1])));
    loads_a_kernel(|| Reduce::new(ExactSum).run(device, &x, y.slice_mut(..1)));
    let mut sums = device.zeros::<f64>(shape[1]).unwrap();
    loads_a_kernel(|| Reduce::new(ExactSum).along(&shape, 0).run(device, &x, &mut sums));
}

/// Groups in cells and by a sort, weights, and the numbering of keys.
fn compile_groups(device: &Device) {
    let (length, count) = (1 << 22, 1 << 12);
    let ([x, mut y], indices) = (
        [length, 64 * count].map(|length| device.zeros::<f32>(length).unwrap()),
        device.zeros::<u32>(length).unwrap(),
    );
    loads_a_kernel(|| {
        Reduce::new(ExactSum).by_index(&indices).run(device, &x, y.slice_mut(..count))
    });
    loads_a_kernel(|| Reduce::new(Max).by_index(&indices).run(device, &x, y.slice_mut(..count)));
    loads_a_kernel(|| {
        Reduce::new(Sum).by_index(indices.slice(..length / 64)).width(64).run(device, &x, &mut y)
    });
    let histogram = Histogram::new(Bins::even(0, 1, count).unwrap()).weights(&x);
    loads_a_kernel(|| histogram.run(device, &x, y.slice_mut(..count)));
    let (mut ids, mut found) = (device.zeros::<u32>(length).unwrap(), device.zeros(1).unwrap());
    loads_a_kernel(|| Factorize::new().run(device, &x, &mut y, &mut ids, &mut found));
}

/// Each kernel of top-k and of the sampler.
fn compile_top_k(device: &Device) {
    let ([x, mut y], mut indices) = (
        [LONG_BYTES / 4, 1 << 18].map(|it| device.zeros::<f32>(it).unwrap()),
        device.zeros::<u32>(1 << 18).unwrap(),
    );
    let mut take = |sort: Sort<'_>, count: usize| {
        loads_a_kernel(|| {
            sort.indices(indices.slice_mut(..count)).run(device, &x, y.slice_mut(..count))
        })
    };
    take(Sort::descending().rows(x.len() / 256, 256).first(8), 1 << 18);
    take(Sort::descending().first(50), 50);
    take(Sort::descending().nth(x.len() / 2), 1);
    take(Sort::descending().first(5000), 5000);
    let (ks, logits) = (device.zeros::<u32>(1).unwrap(), device.zeros::<bf16>(128_000).unwrap());
    loads_a_kernel(|| {
        Sampler::logits().top_k(&ks).run(device, &logits, x.slice(..1), indices.slice_mut(..1))
    });
}

/// Merges, the sorts by an operator and by columns, and the steps of a join.
fn compile_orders(device: &Device) {
    let [x, mut y, mut z] = [1 << 16; 3].map(|length| device.zeros::<u32>(length).unwrap());
    let (mut wide, mut count) = (device.zeros(999).unwrap(), device.zeros(1).unwrap());
    let ((a, b), offsets) = ((x.slice(..99), x.slice(99..)), x.slice(..9));
    loads_a_kernel(|| Merge::descending().run(device, a, b, &mut y));
    loads_a_kernel(|| SortBy::new(by_remainder).by_offsets(offsets).argsort(device, &x, &mut y));
    loads_a_kernel(|| SortBy::new(by_last).run_in_place(device, &mut wide));
    loads_a_kernel(|| {
        Sort::ascending().then_by(a, Sort::descending()).run(device, a, y.slice_mut(..99))
    });
    let (long, mut order) =
        (device.zeros::<f64>(1 << 25).unwrap(), device.zeros::<i64>(1 << 25).unwrap());
    loads_a_kernel(|| Sort::ascending().argsort(device, &long, &mut order));
    loads_a_kernel(|| Search::equal_range().run(device, &x, &x, &mut y, &mut z));
    loads_a_kernel(|| Expand::new(&x).run(device, &mut y, &mut z, &mut count));
}

/// The header for users' kernels, as `Gpu::compile` finds it and as it is written out.
fn compile_header(device: &Device) {
    let (gpu, folder) = (device.gpu().unwrap(), tempfile::tempdir().unwrap());
    let scans = block::scans::<Affine<f32>>((3, 3), "join").operator("join", compose);
    loads_a_kernel(|| gpu.compile(scans).map(drop));
    loads_a_kernel(|| gpu.compile(block::orders::<f32>((2, 2), 4)).map(drop));
    write_headers(folder.path()).unwrap();
    let written = std::fs::read_to_string(folder.path().join("warpline/block.cuh")).unwrap();
    let text = include_str!("block/hygiene.cu")
        .replace("#include <warpline/block.cuh>", &written.replace("#pragma once", ""));
    loads_a_kernel(|| gpu.compile(text).map(drop));
}

#[operator]
fn step(a: bf16, b: bf16) -> Affine<f32> {
    Affine { a: a.to_f32(), b: b.to_f32() }
}

#[operator]
fn state(so_far: Affine<f32>) -> bf16 {
    bf16::from_f32(so_far.b)
}

#[operator]
fn mixed(a: u32, b: u32, flag: u8, index: u64, seed: u32) -> u32 {
    a * seed + b + flag as u32 + index as u32
}

fn loads_a_kernel(call: impl FnOnce() -> warpline::Result<()>) {
    let before = EMULATOR.activity();
    call().unwrap_or_else(|error| panic!("{error}"));
    let after = EMULATOR.activity();
    assert!(after.modules > before.modules && after.compilations == before.compilations);
}

fn open(card: &str, variable: &str) -> warpline::Result<Device> {
    let compiler =
        env::var_os(variable).unwrap_or_else(|| panic!("set {variable} to the compiler's library"));
    // SAFETY: whoever runs the test says that it is the vendor's compiler.
    let options = unsafe { emulator_options().compiler(compiler) }.cache_dir(None);
    options.open(&Card::named(card).device_name())
}

/// They have the code that differs between the generations of one vendor's cards.
fn compile_scans(device: &Device) {
    compile::<f32, f32>(device, Sum, &[1, LONG_BYTES / 4]);
    compile::<u8, u8>(device, Sum, &[LONG_BYTES]);
    compile::<u8, f16>(device, Sum, &[LONG_BYTES / 2]);
    compile::<[u8; 3], _>(device, heisenberg, &[LONG_BYTES / 3]);
    compile_by_key::<Affine<f64>, i32>(device, compose_f64, &[1, LONG_BYTES / 16]);
    compile_by_key::<Mixed, u8>(device, merge, &[LONG_BYTES / 12]);
    compile_by_key::<Wide, Row>(device, span, &[LONG_BYTES / 256]);
    compile_by_key::<Row, u8>(device, arithmetic::every_family, &[1]);
}

fn compile_everything(device: &Device) {
    compile_scans(device);
    let (numbers, mut offsets) = (device.zeros::<i32>(2).unwrap(), device.zeros::<u64>(3).unwrap());
    let [values, mut target] = [2, 9].map(|length| device.zeros::<[u8; 3]>(length).unwrap());
    loads_a_kernel(|| {
        BatchCopy::take(&numbers, &numbers, &mut offsets).run(device, &values, &mut target)
    });
    loads_a_kernel(|| BatchCopy::fill(&numbers, &numbers).run(device, &values, &mut target));

    compile_blas(device);
    compile_pipelines(device);

    compile_histogram::<i8>(device, 7, 64);
    compile_histogram::<bf16>(device, 8, 1 << 17);
    compile_histogram::<u64>(device, 8, 64);
    let (samples, bins) =
        (device.zeros::<u32>(1 << 23).unwrap(), Bins::even(0, 1 << 17, 1 << 17).unwrap());
    loads_a_kernel(|| {
        Histogram::new(&bins).run(device, &samples, &mut device.zeros::<u32>(1 << 17)?)
    });

    compile_fusions(device);
    compile_reproducible(device);
    compile_groups(device);
    compile_top_k(device);
    compile_orders(device);
    compile_header(device);
    compile_map(device, elementary::of_f32);
    compile_map(device, elementary::of_f64);
}

#[test]
#[ignore = "needs the vendors' compilers, which `.ci/run` installs"]
fn cards_that_are_newer_than_the_compiler() {
    compile::<f32, f32>(&open("future", "WARPLINE_TEST_NVRTC_12").unwrap(), Sum, &[LONG_BYTES / 4]);
    assert!(matches!(open("future_amd", "WARPLINE_TEST_HIPRTC"), Err(Error::NoCompiler { .. })));
}

macro_rules! cards {
    ($compile:path: $($test:ident: $card:literal with $variable:literal;)*) => {$(
        #[test]
        #[ignore = "needs the vendor's compiler, which `.ci/run` installs"]
        fn $test() {
            $compile(&open($card, $variable).unwrap());
        }
    )*};
}

// One card for each compiler, and for each of AMD's warp sizes.
cards! { compile_everything:
    sm_70: "v100" with "WARPLINE_TEST_NVRTC_12";
    sm_90: "h100" with "WARPLINE_TEST_NVRTC_13";
    gfx942: "mi300x" with "WARPLINE_TEST_HIPRTC";
    gfx1100: "rx7900" with "WARPLINE_TEST_HIPRTC";
}

macro_rules! other_cards {
    ($compile:path) => {
        cards! { $compile:
            sm_80: "a100" with "WARPLINE_TEST_NVRTC_13";
            sm_100: "b200" with "WARPLINE_TEST_NVRTC_13";
            sm_120: "rtx5090" with "WARPLINE_TEST_NVRTC_13";
            gfx90a: "mi210" with "WARPLINE_TEST_HIPRTC";
            gfx1201: "rx9070" with "WARPLINE_TEST_HIPRTC";
        }
    };
}
other_cards!(compile_scans);

/// `.ci/package` runs these.
mod before_a_release {
    use super::{compile_everything, open};

    other_cards!(compile_everything);
}
