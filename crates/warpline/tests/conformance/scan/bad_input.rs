//! Each mistake is a clear error that leaves the output as it was and the device usable.

use warpline::{Buffer, Device, Result, Scan, op::Sum};

use crate::support::{device_names, devices, open};

/// Makes a call with a good input and a good output of three items, and expects it to be refused.
#[track_caller]
fn refused(
    device: &Device,
    message: &str,
    call: impl FnOnce(&Buffer<u32>, &mut Buffer<u32>) -> Result<()>,
) {
    let (input, mut output) = (device.upload(&[1, 2, 3]).unwrap(), device.upload(&[7; 3]).unwrap());
    assert_eq!(call(&input, &mut output).unwrap_err().to_string(), message);
    assert_eq!(output.to_vec().unwrap(), [7; 3]);
    Scan::inclusive(Sum).run(device, &input, &mut output).unwrap();
    assert_eq!(output.to_vec().unwrap(), [1, 3, 6]);
}

#[test]
fn mismatched_lengths() {
    for device in &devices() {
        let mut two = device.zeros::<u32>(2).unwrap();
        refused(
            device,
            "`output` has 3 items, but needs 2: one for each item of `input`",
            |_, output| Scan::inclusive(Sum).run(device, &two, output),
        );
        refused(device, "`keys` has 2 items, but needs 3: one for each item", |input, output| {
            Scan::inclusive(Sum).by_key(&two).run(device, input, output)
        });
        refused(
            device,
            "`init` has 0 items, but needs 1: it is a single value",
            |input, output| Scan::exclusive(Sum, two.slice(..0)).run(device, input, output),
        );
        refused(device, "`total` has 2 items, but needs 1: it is a single value", |_, output| {
            Scan::inclusive(Sum).total(&mut two).run_in_place(device, output)
        });
    }
}

#[test]
fn the_total_of_nothing_needs_an_initial_value() {
    for device in &devices() {
        refused(device, "an empty input has no total: give an initial value", |_, output| {
            let (total, rest) = output.as_view_mut().split_at(1);
            Scan::inclusive(Sum).total(total).run_in_place(device, rest.slice(..0))
        });
    }
}

#[test]
fn another_devices_memory() {
    for name in device_names() {
        let device = &open(&name);
        let strangers = match device.gpu() {
            Some(_) => vec![
                (Device::cpu(), "cpu".to_owned()),
                (open(&name), format!("another `Device` that was opened as {device}")),
            ],
            None => vec![(open("emulator:hopper"), "cuda:0".to_owned())],
        };
        for (stranger, found) in strangers {
            let mut foreign = stranger.zeros::<u32>(3).unwrap();
            let message = |argument| {
                format!(
                    "`{argument}` is on {found}, but the call runs on {device}: copy it there first"
                )
            };
            refused(device, &message("input"), |_, output| {
                Scan::inclusive(Sum).run(device, &foreign, output)
            });
            refused(device, &message("output"), |input, _| {
                Scan::inclusive(Sum).run(device, input, &mut foreign)
            });
            refused(device, &message("items"), |_, _| {
                Scan::inclusive(Sum).run_in_place(device, &mut foreign)
            });
            refused(device, &message("keys"), |_, output| {
                Scan::inclusive(Sum).by_key(&foreign).run_in_place(device, output)
            });
            refused(device, &message("init"), |_, output| {
                Scan::exclusive(Sum, foreign.slice(..1)).run_in_place(device, output)
            });
            refused(device, &message("total"), |_, output| {
                Scan::inclusive(Sum).total(foreign.slice_mut(..1)).run_in_place(device, output)
            });
            assert_eq!(foreign.to_vec().unwrap(), [0; 3]);
        }
    }
}

#[test]
fn out_of_memory() {
    for device in &devices() {
        for length in [1 << 48, usize::MAX] {
            let message =
                format!("{device} is out of memory: {} bytes were asked for", length as u128 * 8);
            refused(device, &message, |_, _| device.zeros::<u64>(length).map(drop));
        }
    }
}
