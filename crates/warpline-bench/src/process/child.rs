//! A worker process, as its supervisor sees it.

use std::{
    env,
    io::{self, BufRead, BufReader, Write},
    process::{self, ChildStdin, Command, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

use super::{MARK, Message, Reply, Request, VARIABLE};
use crate::{Result, measure::Phase, options::Settings, tune::Event};

/// A run gets this much beyond `--timeout`: its first may compile, and the machine may be busy.
const GRACE_SECONDS: f64 = 5.0;
const POLL: Duration = Duration::from_millis(50);

#[derive(Debug, thiserror::Error)]
#[error("interrupted; the results so far are kept")]
pub(crate) struct Interrupted;

/// What became of a worker that is of no more use.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Lost {
    #[error("{0}")]
    Died(String),
    #[error("{0}")]
    Hung(String),
}

pub(crate) struct Child {
    process: process::Child,
    requests: ChildStdin,
    lines: Receiver<Vec<u8>>,
    interrupted: Arc<AtomicBool>,
}

impl Child {
    pub fn start(interrupted: &Arc<AtomicBool>) -> Result<Self> {
        let start = || {
            let program = env::current_exe()?;
            let mut command = Command::new(&program);
            command.args(env::args_os().skip(1)).env(VARIABLE, program);
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()
        };
        let mut process = start().map_err(|why: io::Error| {
            format!("cannot start a worker process: {why}; --in-process needs none")
        })?;
        let pipes = process.stdin.take().zip(process.stdout.take());
        let (requests, output) = pipes.expect("both were asked for");
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            let mut lines = BufReader::new(output).split(b'\n').map_while(io::Result::ok);
            lines.try_for_each(|line| sender.send(line))
        });
        Ok(Self { process, requests, lines, interrupted: interrupted.clone() })
    }

    /// Waits for the answer, and gives `echo` whatever the benchmarks print meanwhile.
    pub fn ask(
        &mut self,
        request: &Request,
        settings: &Settings,
        echo: &dyn Fn(&str),
        listen: &dyn Fn(Event),
    ) -> Result<Reply> {
        // If the worker is gone, the end of its output says more than this error would.
        _ = writeln!(self.requests, "{}", serde_json::to_string(request)?);
        let (mut phase, mut last_pulse) = (Phase::SetUp, Instant::now());
        loop {
            let received = self.lines.recv_timeout(POLL);
            // Relaxed: the flag guards no data.
            if self.interrupted.load(Ordering::Relaxed) {
                return Err(Interrupted.into());
            }
            match received {
                Ok(line) => match read(&String::from_utf8_lossy(&line), echo)? {
                    Some(Message::Pulse(new)) => (phase, last_pulse) = (new, Instant::now()),
                    Some(Message::Event(event)) => listen(event),
                    Some(Message::Reply(reply)) => return Ok(reply),
                    None => {}
                },
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => match self.process.try_wait()? {
                    Some(status) => {
                        return Err(Lost::Died(format!("its process ended with {status}")).into());
                    }
                    None => thread::sleep(POLL),
                },
            }
            check_patience(phase, last_pulse, settings)?;
        }
    }

    /// Lets a worker that has finished run its exit handlers, as sanitizers and profilers need.
    pub fn wait(mut self) -> Result<()> {
        match self.process.wait()? {
            status if status.success() => Ok(()),
            status => Err(format!("the worker process ended with {status}").into()),
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

fn read(line: &str, echo: &dyn Fn(&str)) -> Result<Option<Message>> {
    let (printed, json) = line.split_once(MARK).map_or((line, None), |(a, b)| (a, Some(b)));
    if !printed.is_empty() || json.is_none() {
        echo(printed);
    }
    let message = json.map(serde_json::from_str).transpose();
    Ok(message.map_err(|why| Lost::Died(format!("its answer was cut short: {why}")))?)
}

fn check_patience(phase: Phase, since: Instant, settings: &Settings) -> Result<()> {
    let (seconds, what, flag) = match phase {
        Phase::SetUp => (settings.setup_timeout, "its set-up or check", "--setup-timeout"),
        Phase::Run => (settings.timeout + GRACE_SECONDS, "a single run", "--timeout"),
    };
    if since.elapsed().as_secs_f64() > seconds {
        let why = format!("timed out: {what} took over {seconds} s; {flag} allows more");
        return Err(Lost::Hung(why).into());
    }
    Ok(())
}
