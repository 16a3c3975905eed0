//! Lengths past 32 bits.

use warpline::{Buffer, Device, Element, Scan, op::Sum};

use crate::support::devices;

const PIECE: usize = 1 << 24;

fn filled<T: Element>(device: &Device, length: usize, item: T) -> Buffer<T> {
    let mut buffer = device.zeros(length).unwrap();
    let piece = device.upload(&[item].repeat(PIECE)).unwrap();
    for start in (0..length).step_by(PIECE) {
        let count = PIECE.min(length - start);
        device.copy(piece.slice(..count), buffer.slice_mut(start..start + count)).unwrap();
    }
    buffer
}

/// Asserts that the items count up from 1 and start again after each `period`, as `T` wraps them.
fn assert_counts<T: Element + PartialEq>(
    buffer: &Buffer<T>,
    period: usize,
    wrap: impl Fn(usize) -> T,
) {
    let mut piece = [wrap(0)].repeat(PIECE);
    for row in (0..buffer.len()).step_by(period) {
        for start in (0..period).step_by(PIECE) {
            let piece = &mut piece[..PIECE.min(period - start)];
            buffer
                .device()
                .copy(buffer.slice(row + start..).slice(..piece.len()), &mut *piece)
                .unwrap();
            let wrong = piece.iter().zip(start + 1..).filter(|&(&got, count)| got != wrap(count));
            assert_eq!(wrong.count(), 0, "from {} in {buffer:?}", row + start);
        }
    }
}

#[test]
#[ignore = "takes 4 GiB"]
fn more_than_2_to_the_32_bytes_in_place() {
    for device in devices() {
        let mut ones = filled(&device, (1 << 32) + 1, 1u8);
        Scan::inclusive(Sum).run_in_place(&device, &mut ones).unwrap();
        assert_counts(&ones, ones.len(), |count| count as u8);
    }
}

#[test]
#[ignore = "takes 21 GiB"]
fn rows_whose_sizes_multiply_past_2_to_the_32() {
    const ROWS: usize = 29;
    const ROW: usize = 150_039_552;
    for device in devices() {
        let mut keys = device.zeros::<u8>(ROWS * ROW).unwrap();
        let odd = filled(&device, ROW, 1u8);
        for row in (1..ROWS).step_by(2) {
            device.copy(&odd, keys.slice_mut(row * ROW..(row + 1) * ROW)).unwrap();
        }
        let mut ones = filled(&device, ROWS * ROW, 1u32);
        Scan::inclusive(Sum).by_key(&keys).run_in_place(&device, &mut ones).unwrap();
        assert_counts(&ones, ROW, |count| count as u32);
    }
}
