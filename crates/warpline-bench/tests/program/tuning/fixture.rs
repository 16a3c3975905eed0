//! Benchmarks whose variants take known times, or go wrong.

use std::process::ExitCode;

use warpline::{Buffer, gpu::Grid};
use warpline_bench::{Axis, Benchmark, Contender, Harness, Result, State};

use crate::fixture::napper;

warpline::knobs! {
    struct Slope for "slope" {
        x: u8 = [0, 1, 2, 3, 4, 5],
        y: u8 = [0, 1, 2, 3],
    } where |it| it.x + it.y < 8
}

warpline::knobs! {
    struct Hazard for "hazard" {
        fate: &'static str = ["slow", "broken", "huge", "wrong", "idle", "faults", "hangs", "fine"],
    }
}

pub fn main() -> ExitCode {
    Harness::new([
        Benchmark::new("slope", slope)
            .axis(Axis::integers("Best{ct}", [1, 4]))
            .axis(Axis::integers("Micros{io}", [100, 200])),
        Benchmark::new("hazards", hazards)
            .axis(Axis::texts("Judge{ct}", ["writes", "check", "none"])),
        Benchmark::new("plain", |state| state.time(|| Ok(()))).defaults(["--trials=1"]),
    ])
    .run()
}

/// The fastest variant is `(Best, 2)`.
fn slope(state: &mut State) -> Result<()> {
    let (gpu, nap) =
        (state.device().gpu().ok_or("it needs a GPU")?, napper(state.device(), false)?);
    let (best, time) = (state.integer::<u8>("Best")?, f64::from(state.integer::<u8>("Micros")?));
    let knobs = || gpu.tuned(&format!("best {best}"), Slope { x: 0, y: 0 });
    let run = |(): &mut ()| {
        let Slope { x, y } = knobs();
        if std::env::var("ABANDON").is_ok_and(|at| at == format!("{best} {x} {y}")) {
            // The supervisor, which takes this as it does Ctrl-C.
            std::process::Command::new("kill")
                .arg(std::os::unix::process::parent_id().to_string())
                .status()?;
            std::thread::sleep(std::time::Duration::from_secs(60));
        }
        nap(time * (1.0 + 0.2 * f64::from(x.abs_diff(best) + y.abs_diff(2))))
    };
    state.column("knobs", format!("{:?}", knobs()));
    state.race(&mut (), [Contender::ours(run).checked_by(|()| Ok(()))])
}

/// Every variant but "slow" and "fine" would be the fastest.
fn hazards(state: &mut State) -> Result<()> {
    let device = state.device();
    let (gpu, nap) = (device.gpu().ok_or("it needs a GPU")?, napper(device, false)?);
    let fault = gpu.compile(include_str!("../fixture.cuh"))?.kernel(c"fault")?;
    let (zero, answers) = (device.zeros::<u8>(1)?, device.upload(&[42u8, 41])?);
    let fate = || gpu.tuned("any", Hazard { fate: "slow" }).fate;
    let run = |output: &mut Buffer<u8>| {
        match fate() {
            "idle" => {}
            fate => {
                device.copy(answers.slice(usize::from(fate == "wrong")..).slice(..1), output)?
            }
        }
        match fate() {
            // SAFETY: the kernel has no parameter, and touches no memory.
            "faults" => Ok(unsafe { fault.launch(Grid::new(1, 1), &[]) }?),
            "huge" => Ok(device.zeros::<u8>(1 << 50).map(drop)?),
            "hangs" => nap(1e12),
            "slow" => nap(300.0),
            "fine" => nap(150.0),
            _ => nap(10.0),
        }
    };
    let ours = Contender::ours(run).compiled_by(|_| match fate() {
        "broken" => Ok(gpu.compile("not C++").map(drop)?),
        _ => Ok(()),
    });
    let ours = match state.text("Judge")? {
        "writes" => ours.writes(Buffer::as_view_mut),
        "check" => ours.checked_by(|output| {
            let is_right = output.to_vec()? == [42];
            device.copy(&zero, output)?;
            if is_right { Ok(()) } else { Err("that is not the answer".into()) }
        }),
        _ => ours,
    };
    state.race(&mut device.zeros(1)?, [ours])
}
