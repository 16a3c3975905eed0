//! Blurs a PNG or JPEG with a box of any size in the same time, through its summed-area table.
//!
//! ```sh
//! cargo run --release --example integral_image -- photo.jpg blurred.png 12
//! ```

use std::{env, error::Error};

use image::{GrayImage, Luma};
use warpline::{Device, Scan, op::Sum};

/// For each pixel, the sum of all that are neither below it nor to its right.
fn summed_areas(device: &Device, image: &GrayImage) -> warpline::Result<Vec<u64>> {
    let shape = [image.height() as usize, image.width() as usize];
    let (pixels, mut table) = (device.upload(image.as_raw())?, device.zeros(image.len())?);
    Scan::inclusive(Sum).along(&shape, 1).run(device, &pixels, &mut table)?;
    Scan::inclusive(Sum).along(&shape, 0).run_in_place(device, &mut table)?;
    table.to_vec()
}

fn blur(device: &Device, image: &GrayImage, radius: u32) -> warpline::Result<GrayImage> {
    let ((width, height), table) = (image.dimensions(), summed_areas(device, image)?);
    let before = |x: u32, y: u32| {
        if x.min(y) == 0 { 0 } else { table[(y - 1) as usize * width as usize + x as usize - 1] }
    };
    let around = |at: u32, size: u32| {
        (at.saturating_sub(radius), at.saturating_add(radius).min(size - 1) + 1)
    };
    Ok(GrayImage::from_fn(width, height, |x, y| {
        let ((left, right), (top, bottom)) = (around(x, width), around(y, height));
        let sum =
            before(right, bottom) + before(left, top) - before(left, bottom) - before(right, top);
        Luma([(sum / (u64::from(right - left) * u64::from(bottom - top))) as u8])
    }))
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, from, to, radius] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: integral_image IMAGE OUTPUT RADIUS".into());
    };
    let (device, image) =
        (Device::best(), image::open(from).map_err(|why| format!("{from}: {why}"))?.into_luma8());
    blur(&device, &image, radius.parse().map_err(|why| format!("the radius: {why}"))?)?.save(to)?;
    println!("{} pixels, summed on {device}", image.len());
    Ok(())
}

#[test]
fn each_pixel_is_the_mean_of_its_box() {
    let image = GrayImage::from_fn(61, 40, |x, y| Luma([(x * x + 7 * y) as u8]));
    for (x, y, got) in blur(&Device::best(), &image, 3).unwrap().enumerate_pixels() {
        let near =
            image.enumerate_pixels().filter(|(i, j, _)| i.abs_diff(x).max(j.abs_diff(y)) <= 3);
        let near: Vec<_> = near.map(|(.., pixel)| usize::from(pixel[0])).collect();
        assert_eq!(usize::from(got[0]), near.iter().sum::<usize>() / near.len());
    }
}
