//! Draws the red, green and blue histograms of a PNG or JPEG in the terminal.
//!
//! ```sh
//! cargo run --release --example image_histogram -- photo.jpg
//! ```

use std::{env, error::Error, path::Path, process::ExitCode};

use image::ImageReader;
use warpline::{Bins, Device, Histogram};

const BINS: usize = 64;
const LINES: usize = 6;

/// The three channels' counts, one after another. Alpha is skipped.
fn count(device: &Device, path: &Path) -> Result<Vec<u64>, Box<dyn Error>> {
    let image = ImageReader::open(path)?.with_guessed_format()?.decode()?.into_rgba8();
    let pixels = device.upload(image.as_raw())?;
    let mut counts = device.zeros(3 * BINS)?;
    let bins = Bins::even(0, 256, BINS)?;
    Histogram::per_channel([&bins; 3]).channels(4).run(device, &pixels, &mut counts)?;
    Ok(counts.to_vec()?)
}

fn draw(counts: &[u64]) -> String {
    let tallest = counts.iter().copied().fold(1, u64::max);
    let line = |line: usize| {
        let block = |count: &u64| {
            let eighths = (count * 8 * LINES as u64).div_ceil(tallest) as usize;
            [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][eighths.saturating_sub(8 * line).min(8)]
        };
        counts.iter().map(block).chain(['\n']).collect::<String>()
    };
    (0..LINES).rev().map(line).collect()
}

fn main() -> ExitCode {
    let Some(path) = env::args_os().nth(1) else {
        eprintln!("usage: image_histogram IMAGE");
        return ExitCode::FAILURE;
    };
    let device = Device::best();
    let counts = match count(&device, path.as_ref()) {
        Ok(counts) => counts,
        Err(error) => {
            eprintln!("{}: {error}", path.display());
            return ExitCode::FAILURE;
        }
    };
    for (name, counts) in ["red", "green", "blue"].iter().zip(counts.chunks(BINS)) {
        println!("{}0  {name:^width$}255\n", draw(counts), width = BINS - 6);
    }
    println!("{} pixels, counted on {device}", counts[..BINS].iter().sum::<u64>());
    ExitCode::SUCCESS
}

#[cfg(test)]
mod tests {
    use image::{ImageFormat, Rgb, RgbImage};

    use super::*;

    #[test]
    fn both_formats_are_counted_and_others_refused() {
        let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        assert!(count(&Device::cpu(), &path).is_err());
        for format in [ImageFormat::Png, ImageFormat::Jpeg] {
            RgbImage::from_pixel(30, 20, Rgb([202, 102, 10]))
                .save_with_format(&path, format)
                .unwrap();
            let counts = count(&Device::cpu(), &path).unwrap();
            assert_eq!([50, BINS + 25, 2 * BINS + 2].map(|at| counts[at]), [600; 3]);
        }
    }

    #[test]
    fn bars_are_in_proportion() {
        assert_eq!(draw(&[48, 0, 1, 12]), "█   \n█   \n█   \n█   \n█  ▄\n█ ▁█\n");
    }
}
