//! What only the emulator can show: other chips, the host's traffic with the driver, and faults.

use warpline::{Device, Error, Gather, Scan, Sort, gpu::Grid, op::Sum};
use warpline_emulator::Card;

use crate::{
    operators::compose,
    scan::{Case, sampler, subject},
    support::{EMULATOR, emulated, emulator_options},
};

fn check_sum(device: &Device, length: usize, variant: usize) {
    subject(Sum, |a: f32, b| a + b).check(device, Case::varied(length, variant));
}

#[test]
fn the_portable_path_on_other_chips() {
    let forced = emulator_options().portable(true).open("cuda:0").unwrap();
    for device in [forced, emulated("volta"), emulated("rdna")] {
        for case in sampler(&device, 8) {
            subject(compose, *compose).check_by_key(&device, case, [3, -3]);
            assert_eq!(EMULATOR.activity().last_launch.bulk_copies, 0);
        }
    }
}

/// Only here does a lane of the spine hold the totals of several blocks.
#[test]
fn a_chip_with_more_blocks_than_lanes() {
    check_sum(&emulated("v100"), (64 * 4096) * 2 + 5 * 4096 + 1, 1);
    let launch = EMULATOR.activity().last_launch;
    assert!(launch.blocks == 64 && launch.fewest_barriers >= 2 + 2, "{launch:?}");
}

/// There is room for two blocks, for all, and then for one. Those left out start late.
#[test]
fn tickets_need_only_one_resident_block() {
    let device = emulator_options().portable(false).cooperative(false).open("cuda:0").unwrap();
    for seed in 0..5 {
        EMULATOR.crowd(seed >= 2);
        subject(Sum, |a: f32, b| a + b)
            .check(&device, Case { seed, ..Case::varied(300_000, seed as usize) });
        assert!(EMULATOR.activity().last_launch.bulk_copies > 0);
    }
}

#[test]
fn only_a_stream_of_its_own_on_an_nvidia_card_is_cooperative_by_default() {
    let is_cooperative = |device: Device| device.gpu().unwrap().is_cooperative();
    let (owner, willing) = (emulated("hopper"), emulator_options().cooperative(true));
    // SAFETY: the owner outlives the guest.
    let guest =
        unsafe { emulator_options().open_on_stream("cuda:0", owner.gpu().unwrap().raw_stream()) };
    assert!(!is_cooperative(guest.unwrap()) && is_cooperative(owner));
    assert!(!is_cooperative(emulated("cdna")) && is_cooperative(willing.open("hip:0").unwrap()));
    let unable = willing.open(&Card::named("rx9070").device_name()).unwrap();
    assert!(!is_cooperative(unable));
}

#[test]
fn a_warm_call_is_one_launch_and_nothing_else() {
    for device in [emulated("hopper"), emulated("cdna")] {
        let mut items = device.zeros::<f32>(100_000).unwrap();
        Scan::inclusive(Sum).run_in_place(&device, &mut items).unwrap();
        let before = EMULATOR.activity();
        Scan::exclusive(Sum, 1.0).run_in_place(&device, items.slice_mut(1..)).unwrap();
        let after = EMULATOR.activity();
        assert_eq!(after.launches, before.launches + 1);
        assert_eq!(
            (after.modules, after.allocations, after.frees, after.waits),
            (before.modules, before.allocations, before.frees, before.waits)
        );
    }
}

#[test]
fn all_memory_is_freed() {
    for card in ["hopper", "cdna"] {
        check_sum(&emulated(card), 5000, 0);
        let activity = EMULATOR.activity();
        assert_eq!(activity.frees, activity.allocations);
    }
}

#[test]
fn no_room_for_scratch_leaves_the_output_untouched() {
    let device = emulated("hopper");
    let mut items = device.upload(&[1f32; 3]).unwrap();
    EMULATOR.limit_allocations(0);
    let refused = Scan::inclusive(Sum).run_in_place(&device, &mut items);
    EMULATOR.limit_allocations(u64::MAX);
    assert!(matches!(refused, Err(Error::OutOfMemory { .. })), "{refused:?}");
    Scan::inclusive(Sum).run_in_place(&device, &mut items).unwrap();
    assert_eq!(items.to_vec().unwrap(), [1.0, 2.0, 3.0]);
}

#[test]
fn no_room_for_buckets_leaves_other_calls_their_scratch() {
    let device = emulated("hopper");
    let length = device.gpu().unwrap().card().l2_bytes;
    let table = device.upload(&Vec::from_iter(0..length as u32)).unwrap();
    let places = Vec::from_iter((0..length as u32).step_by(4).rev());
    let (indices, mut output) =
        (device.upload(&places).unwrap(), device.zeros(length / 4).unwrap());
    Sort::ascending().run(&device, indices.slice(..30_000), output.slice_mut(..30_000)).unwrap();
    Gather::new(indices.slice(..1)).run(&device, &table, output.slice_mut(..1)).unwrap();
    let kept = device.scratch_bytes();

    EMULATOR.limit_allocations(0);
    let gathered = Gather::new(&indices).run(&device, &table, &mut output);
    EMULATOR.limit_allocations(u64::MAX);
    gathered.unwrap();
    assert!(output.to_vec().unwrap() == places);
    assert_eq!(device.scratch_bytes(), kept);
    Gather::new(&indices).run(&device, &table, &mut output).unwrap();
    assert!(device.scratch_bytes() > kept, "with room, it takes buckets");
}

/// Before tags repeat, the mailbox must forget all that it was sent under them.
#[test]
fn the_epoch_wraps() {
    for device in [emulated("hopper"), emulated("cdna")] {
        let mut items = device.zeros::<f32>(1).unwrap();
        Scan::inclusive(Sum).run_in_place(&device, &mut items).unwrap();
        let epoch = EMULATOR.activity().last_allocation.cast::<u64>();
        for lap in 0..3 {
            check_sum(&device, 200_000, 2 * lap);
            // SAFETY: the scratch was the last allocation, and starts with the epoch.
            unsafe { *epoch |= (1 << 31) - 1 };
            check_sum(&device, 5000, lap);
            // SAFETY: the scratch is still allocated, and starts with the epoch.
            assert_eq!(unsafe { *epoch }, ((lap as u64 + 1) % 2) << 32);
        }
    }
}

#[test]
fn events_of_two_devices_cannot_be_compared() {
    let [first, second] =
        ["hopper", "cdna"].map(|card| emulated(card).gpu().unwrap().event().unwrap());
    assert!(matches!(first.since(&second), Err(Error::WrongDevice { .. })));
}

#[test]
fn a_compile_error_quotes_the_compiler() {
    let error = emulated("hopper").gpu().unwrap().compile("int x = undeclared;").unwrap_err();
    assert!(matches!(&error, Error::Compile { log, .. } if log.contains("undeclared")), "{error}");
}

#[test]
fn a_deadlock_is_a_failure_and_not_a_hang() {
    let source = "#include \"arch.cuh\"
        using namespace warpline;
        extern \"C\" __global__ void spin(u64* word) {
          while (load_relaxed(word) == 0) {}
        }
        extern \"C\" __global__ void diverge(u64*) {
          if (thread_index() < 7) sync_block(); else sync_warp();
        }";
    for name in [c"spin", c"diverge"] {
        let device = emulated("cdna");
        let word = device.zeros::<u64>(1).unwrap();
        let kernel = device.gpu().unwrap().compile(source).unwrap().kernel(name).unwrap();
        // SAFETY: the kernel reads the one word at most.
        unsafe { kernel.launch(Grid::new(2, 64), &[(&word.as_view().as_ptr()).into()]) }.unwrap();
        assert!(device.synchronize().unwrap_err().to_string().contains("deadlock"));
        assert!(word.to_vec().is_err(), "the fault is permanent");
    }
}

#[test]
fn what_cannot_be_opened_says_why() {
    let reason =
        |options: warpline::DeviceOptions, name: &str| options.open(name).unwrap_err().to_string();
    let missing = "/nonexistent/library.so";
    // SAFETY: there is no such file to load.
    let (no_driver, no_compiler) =
        unsafe { (emulator_options().driver(missing), emulator_options().compiler(missing)) };

    for name in ["", "gpu", "cuda:", "cuda:-1", "cpu:0", "CUDA:0"] {
        let message = format!("`{name}` is not a device: write `cpu`, `cuda:N` or `hip:N`");
        assert_eq!(reason(emulator_options(), name), message);
    }
    assert_eq!(
        reason(emulator_options(), "hip:99"),
        "hip:99 is unavailable: the last card is hip:6"
    );
    assert!(
        reason(emulator_options(), &Card::named("p100").device_name())
            .ends_with("is sm_60, and sm_70 is the oldest supported")
    );
    assert!(
        reason(no_driver.clone(), "cuda")
            .starts_with("cuda:0 is unavailable: no driver: /nonexistent")
    );
    for (card, command) in [
        ("hopper", "pip install 'nvidia-cuda-nvrtc==13.*'"),
        ("volta", "pip install nvidia-cuda-nvrtc-cu12"),
        ("cdna", "conda install -c conda-forge hip-runtime-amd"),
    ] {
        let message = reason(no_compiler.clone(), &Card::named(card).device_name());
        assert!(message.contains(missing) && message.ends_with(command), "{message}");
    }

    let fallback = no_driver.best();
    assert_eq!((fallback.to_string(), fallback.fallback_reasons().len()), ("cpu".into(), 2));
    assert_eq!(emulator_options().best().to_string(), "cuda:0");
}
