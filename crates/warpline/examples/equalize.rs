//! Equalises the histogram of a PNG or JPEG on the device, and checks that on the host.
//!
//! ```sh
//! cargo run --release --example equalize -- photo.jpg equalised.png
//! ```

use std::{env, error::Error};

use image::GrayImage;
use warpline::{
    Bins, Device, Gather, Histogram, Map, Reduce, Scan,
    op::{Min, Sum},
    operator,
};

#[operator]
fn unless_zero(count: u64) -> u64 {
    if count == 0 { u64::MAX } else { count }
}

/// The darkest shade in the image becomes black, and the lightest white.
#[operator]
fn new_shade(at_most: u64, darkest: u64, all: u64) -> u8 {
    (at_most.saturating_sub(darkest) * 255 / (all - darkest).max(1)) as u8
}

fn on_device(device: &Device, pixels: &[u8]) -> warpline::Result<Vec<u8>> {
    let (input, mut output) = (device.upload(pixels)?, device.zeros(pixels.len())?);
    let (mut counts, mut darkest, mut shades) =
        (device.zeros::<u64>(256)?, device.zeros::<u64>(1)?, device.zeros(256)?);
    Histogram::new(Bins::even(0, 256, 256)?).run(device, &input, &mut counts)?;
    Scan::inclusive(Sum).run_in_place(device, &mut counts)?;
    Reduce::new(Min).map(unless_zero).run(device, &counts, &mut darkest)?;
    Map::new(new_shade.with(&darkest).with(pixels.len() as u64)).run(
        device,
        &counts,
        &mut shades,
    )?;
    Gather::new(&input).run(device, &shades, &mut output)?;
    output.to_vec()
}

fn on_host(pixels: &[u8]) -> Vec<u8> {
    let at_most: Vec<_> = (0..=255)
        .map(|shade| pixels.iter().filter(|&&pixel| pixel <= shade).count() as u64)
        .collect();
    let darkest = at_most.iter().copied().find(|&count| count > 0).unwrap_or(0);
    pixels
        .iter()
        .map(|&pixel| new_shade(at_most[usize::from(pixel)], darkest, pixels.len() as u64))
        .collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, from, to] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: equalize IMAGE OUTPUT".into());
    };
    let (device, image) =
        (Device::best(), image::open(from).map_err(|why| format!("{from}: {why}"))?.into_luma8());
    let pixels = on_device(&device, &image)?;
    assert!(pixels == on_host(&image), "{device} and the host disagree");
    GrayImage::from_raw(image.width(), image.height(), pixels)
        .ok_or("the size changed")?
        .save(to)?;
    println!("{} pixels, equalised on {device}", image.len());
    Ok(())
}

#[test]
fn a_dull_image_gets_the_whole_range() {
    let pixels: Vec<_> = (0..9999u32).map(|at| (100 + at * at % 37) as u8).collect();
    let got = on_device(&Device::best(), &pixels).unwrap();
    assert!(got == on_host(&pixels) && got.contains(&0) && got.contains(&255));
}
