//! Two devices for each card. One is on its default stream, and the other is joined by events to any other
//! stream of the caller's, which may be destroyed at any time.

use std::{
    collections::BTreeMap,
    process, ptr,
    sync::{Mutex, PoisonError},
};

use rayon::{ThreadPool, ThreadPoolBuilder};
use warpline::{Device, Result};

type Card = (&'static str, i32);

static OPEN: Mutex<BTreeMap<(Card, bool), Device>> = Mutex::new(BTreeMap::new());

/// # Safety
///
/// On a GPU, `stream` must be one of the card's, or zero for its default one.
pub unsafe fn with(
    card: Option<Card>,
    stream: usize,
    calls: impl FnOnce(&Device) -> Result<()> + Send,
) -> Result<()> {
    let Some(card) = card else { return threads().install(|| calls(&Device::cpu())) };
    let key = (card, stream == 0);
    let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
    let device = match open.get(&key) {
        Some(device) => device.clone(),
        None => {
            let (name, options) = (format!("{}:{}", card.0, card.1), Device::options());
            let device = match stream {
                // SAFETY: the default stream is always there.
                0 => unsafe { options.open_on_stream(&name, ptr::null_mut()) }?,
                _ => options.open(&name)?,
            };
            open.entry(key).or_insert(device).clone()
        }
    };
    drop(open);
    // SAFETY: the caller vouches for the stream.
    unsafe { device.gpu().expect("a card is a GPU").as_if_on(stream as *mut _, || calls(&device)) }
}

/// A forked process has none of its parent's threads, so each process starts a pool of its own.
fn threads() -> &'static ThreadPool {
    static POOL: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);
    let mut pool = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    pool.take_if(|(owner, _)| *owner != process::id());
    let start =
        || &*Box::leak(Box::new(ThreadPoolBuilder::new().build().expect("threads can be started")));
    pool.get_or_insert_with(|| (process::id(), start())).1
}

pub fn release_scratch() {
    OPEN.lock().unwrap_or_else(PoisonError::into_inner).values().for_each(Device::release_scratch);
}
