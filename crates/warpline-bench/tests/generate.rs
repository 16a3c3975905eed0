//! The generators: the same on every device, and of the shapes that they claim.

use std::{collections::BTreeSet, env, path::Path, sync::LazyLock};

use warpline::{Buffer, Device};
use warpline_bench::{
    Result,
    generate::{self, Distribution, Number},
};
use warpline_emulator::Emulator;

const LENGTH: usize = 20_000;

/// What `WARPLINE_DEVICE` names, if that is a real GPU.
static GPU: LazyLock<Device> = LazyLock::new(|| match env::var("WARPLINE_DEVICE") {
    Ok(name) if name.starts_with("cuda") || name.starts_with("hip") => name.parse().unwrap(),
    _ => {
        let emulator = Emulator::build(Path::new(env!("CARGO_TARGET_TMPDIR"))).unwrap();
        // SAFETY: the emulator implements both APIs.
        let options =
            unsafe { Device::options().driver(emulator.library()).compiler(emulator.library()) };
        options.cache_dir(Some(emulator.cache_dir())).open("cuda:0").unwrap()
    }
});

fn made_by<T: Number + PartialEq>(make: impl Fn(&mut Buffer<T>) -> Result<()>) -> Vec<T> {
    let [on_cpu, on_gpu] = [&Device::cpu(), &GPU].map(|device| {
        let mut items = device.zeros(LENGTH).unwrap();
        make(&mut items).unwrap();
        items.to_vec().unwrap()
    });
    assert!(on_cpu == on_gpu);
    on_cpu
}

fn made<T: Number + PartialEq>(distribution: Distribution) -> Vec<T> {
    made_by(|items| generate::fill(items, 7, distribution))
}

fn share<T: Copy>(items: &[T], is_it: impl Fn(T) -> bool) -> f64 {
    items.iter().filter(|&&item| is_it(item)).count() as f64 / items.len() as f64
}

#[test]
fn interleaved_fields_cover_their_ranges() {
    let fields = [-128.0..0.0, 0.0..128.0].map(Distribution::uniform);
    let bytes = made_by::<i8>(|items| generate::interleave(items, 7, &fields));
    assert!((i8::MIN..=i8::MAX).all(|byte| bytes.contains(&byte)));
    assert!(bytes.chunks(2).all(|pair| pair[0] < 0 && pair[1] >= 0));
}

#[test]
fn every_bit_of_a_wide_integer_varies() {
    let words = made::<u64>(Distribution::uniform(0.0..2f64.powi(64)));
    assert!((0..64).all(|bit| (share(&words, |word| word >> bit & 1 == 1) - 0.5).abs() < 0.02));
}

#[test]
fn floats_never_round_up_to_the_end() {
    let floats = made::<f32>(Distribution::uniform(16_777_212.0..16_777_216.0));
    assert!(floats.contains(&16_777_215.0) && !floats.contains(&16_777_216.0));
}

#[test]
fn entropy_levels_have_that_entropy_per_bit() {
    for level in [1.0, 0.811, 0.544, 0.337, 0.201] {
        let items = made::<i32>(Distribution::entropy(0.0..1024.0, level).unwrap());
        let ones = share(&items, |item| item & 8 != 0);
        let entropy = -ones * ones.log2() - (1.0 - ones) * (1.0 - ones).log2();
        assert!((entropy - level).abs() < 0.02, "{level}: {entropy}");
    }
    let constant = made::<f32>(Distribution::entropy(0.0..9.0, 0.0).unwrap());
    assert!(constant.iter().all(|&item| item == constant[0]));
    let floats = made::<f32>(Distribution::entropy(0.0..9.0, 0.544).unwrap());
    assert!(floats.iter().all(|item| (0.0..9.0).contains(item)));
}

#[test]
fn normal_zipf_and_ascending_have_their_shapes() {
    let normal = made::<f32>(Distribution::normal(-6.0..6.0));
    assert!((share(&normal, |x| x.abs() < 1.0) - 0.68).abs() < 0.02);
    let zipf = made::<i32>(Distribution::zipf(0.0..1023.0, 1023));
    assert!((share(&zipf, |rank| rank == 0) - 0.1).abs() < 0.01);
    assert!((share(&zipf, |rank| rank >= 511) - 0.1).abs() < 0.01);
    let ascending = made::<i32>(Distribution::ascending(5.0..105.0));
    assert!(ascending.is_sorted() && ascending[0] == 5 && ascending[LENGTH - 1] == 104);
}

#[test]
fn key_runs_have_every_length_and_wrap() {
    let keys = made::<i8>(Distribution::key_runs(-3.0..4.0, 10));
    let runs: BTreeSet<_> = keys.chunk_by(|a, b| a == b).map(<[_]>::len).collect();
    assert!(runs.into_iter().eq(1..=10) && keys.iter().all(|key| (-3..4).contains(key)));
}

#[test]
fn size_classes_have_exact_counts_in_random_order() {
    let classes = [(15_000, 1.0..128.0), (0, 128.0..1024.0), (5000, 1024.0..2048.0)];
    let classes = classes.map(|(count, range)| (count, Distribution::uniform(range)));
    let sizes = made_by::<i32>(|items| generate::mix(items, 7, &classes));
    assert_eq!([128, 1024].map(|bound| share(&sizes, |size| size < bound)), [0.75; 2]);
    assert!((share(&sizes[..2000], |size| size < 128) - 0.75).abs() < 0.04);
}

#[test]
fn bad_recipes_are_named() {
    let (bytes, any) = (&mut [0u8; 4], Distribution::uniform(0.0..9.0));
    for (result, message) in [
        (generate::fill(&mut *bytes, 1, Distribution::uniform(0.0..257.0)), "within `u8`"),
        (generate::fill(&mut *bytes, 1, Distribution::normal(3.0..3.0)), "is empty"),
        (generate::interleave(&mut *bytes, 1, &[]), "give 1 to 4"),
        (generate::mix(&mut *bytes, 1, &[(3, any)]), "have 3 items, and the buffer 4"),
        (Distribution::entropy(0.0..1.0, 0.5).map(drop), "0.544"),
    ] {
        assert!(result.unwrap_err().to_string().contains(message), "{message}");
    }
}
