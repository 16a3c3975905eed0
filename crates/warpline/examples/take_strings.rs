//! Shuffles the lines of a text file as an Arrow string array, and checks that against arrow-rs.
//!
//! ```sh
//! cargo run --release --example take_strings -- README.md 1000000
//! ```

use std::{
    env,
    error::Error,
    fs,
    process::ExitCode,
    time::{Duration, Instant},
};

use arrow_array::{Array, StringArray, UInt32Array, cast::AsArray};
use rand::{Rng, SeedableRng, rngs::SmallRng};
use warpline::{BatchCopy, Device};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Returns the bytes taken, and the best of a few times of ours and of arrow-rs.
fn compare(device: &Device, text: &str, count: usize) -> Result<(usize, [Duration; 2])> {
    if !(1..=i32::MAX as usize).contains(&text.len()) {
        return Err("the file must have from 1 byte to 2 GiB".into());
    }
    let lines = StringArray::from(text.lines().collect::<Vec<_>>());
    let mut random = SmallRng::seed_from_u64(1);
    let rows = UInt32Array::from_iter_values(
        (0..count).map(|_| random.random_range(0..lines.len() as u32)),
    );
    let (want, theirs) = fastest(|| Ok(arrow_select::take::take(&lines, &rows, None)?))?;
    let want = want.as_string::<i32>();

    let (source, starts) =
        (device.upload(lines.value_data())?, device.upload(lines.value_offsets())?);
    let (rows, mut offsets) = (device.upload(rows.values())?, device.zeros::<i32>(count + 1)?);
    let mut take = |target: &mut _| {
        BatchCopy::take(&starts, &rows, &mut offsets).run(device, &source, target)?;
        device.synchronize()
    };
    // A first try with no room tells how much is needed.
    let mut target = device.zeros::<u8>(0)?;
    if let Err(warpline::Error::OutputTooSmall { needed, .. }) = take(&mut target) {
        target = device.zeros(needed as usize)?;
    }
    let ((), ours) = fastest(|| Ok(take(&mut target)?))?;

    if offsets.to_vec()? != want.value_offsets() || target.to_vec()? != want.value_data() {
        return Err("the results differ".into());
    }
    Ok((target.len(), [ours, theirs]))
}

fn fastest<T>(mut work: impl FnMut() -> Result<T>) -> Result<(T, Duration)> {
    let (mut result, mut best) = (work()?, Duration::MAX);
    for _ in 0..5 {
        let start = Instant::now();
        result = work()?;
        best = best.min(start.elapsed());
    }
    Ok((result, best))
}

fn run() -> Result<()> {
    let path = env::args().nth(1).ok_or("usage: take_strings FILE [ROWS]")?;
    let count = env::args().nth(2).map_or(Ok(1_000_000), |rows| rows.parse());
    let count = count.map_err(|why| format!("ROWS is not a number: {why}"))?;
    let bytes = fs::read(&path).map_err(|why| format!("{path}: {why}"))?;
    let device = Device::best();
    let (bytes, [ours, theirs]) = compare(&device, &String::from_utf8_lossy(&bytes), count)?;
    println!("{count} rows, {bytes} bytes, the same as arrow-rs gives");
    println!(
        "{ours:.2?} on {device}; arrow-rs takes {theirs:.2?} on one thread, with its allocation"
    );
    Ok(())
}

fn main() -> ExitCode {
    run()
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

#[test]
fn this_files_lines_agree() {
    let (device, text) = (Device::cpu(), include_str!("take_strings.rs"));
    assert!(compare(&device, text, 5000).unwrap().0 > 5000);
    assert_eq!(compare(&device, "\n\n", 9).unwrap().0, 0);
    assert!(compare(&device, "", 9).is_err());
}
