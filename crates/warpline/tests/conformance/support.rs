//! Opens the devices that tests run on.

use std::{env, path::Path, sync::LazyLock};

use warpline::{Device, DeviceOptions};
use warpline_emulator::{Card, Emulator};

pub static EMULATOR: LazyLock<Emulator> = LazyLock::new(|| {
    Emulator::build(Path::new(env!("CARGO_TARGET_TMPDIR")))
        .unwrap_or_else(|error| panic!("{error}"))
});

/// Options under which the emulator is the driver and the compiler.
pub fn emulator_options() -> DeviceOptions {
    let library = EMULATOR.library();
    // SAFETY: the emulator implements both APIs.
    unsafe { Device::options().driver(&library).compiler(&library) }
        .cache_dir(Some(EMULATOR.cache_dir()))
}

pub fn emulated(card: &str) -> Device {
    emulator_options().open(&Card::named(card).device_name()).unwrap()
}

/// The names in `WARPLINE_DEVICE`, separated by commas. The default has both warp widths.
pub fn device_names() -> Vec<String> {
    let names = env::var("WARPLINE_DEVICE");
    names
        .as_deref()
        .unwrap_or("cpu,emulator:hopper,emulator:cdna")
        .split(',')
        .map(Into::into)
        .collect()
}

/// A device that was asked for and cannot be opened fails the test.
pub fn open(name: &str) -> Device {
    match name.strip_prefix("emulator:") {
        Some(card) => emulated(card),
        None => name.parse().unwrap_or_else(|error| panic!("{error}")),
    }
}

pub fn devices() -> Vec<Device> {
    device_names().iter().map(|name| open(name)).collect()
}

pub fn is_emulated(device: &Device) -> bool {
    device.gpu().is_some_and(|gpu| gpu.card().name.starts_with("Emulated"))
}

/// The GPUs under test, or an emulated one if the CPU alone is.
pub fn gpus() -> Vec<Device> {
    let gpus: Vec<_> = devices().into_iter().filter(|device| device.gpu().is_some()).collect();
    if gpus.is_empty() { vec![emulated("hopper")] } else { gpus }
}

pub fn real_devices() -> Vec<Device> {
    let real: Vec<_> = devices().into_iter().filter(|device| !is_emulated(device)).collect();
    assert!(!real.is_empty(), "these tests are too large for the emulator");
    real
}
