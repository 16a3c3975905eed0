//! Finds the knobs' values for one device, and lets a tuner try others.

use std::{
    collections::HashSet,
    fmt::Display,
    hash::Hash,
    sync::{
        Arc, LazyLock, Mutex, PoisonError, RwLock,
        atomic::{AtomicBool, Ordering},
    },
};

use super::{Card, Gpu, Source};
use crate::{
    Error, Result,
    base::{lock, printable},
    tuning::{self, Knobs, Profile, Tuning, knobs::Space},
};

/// `warpline tune` wrote it. The first card's entries serve any other that has none of its own.
static HOPPER: LazyLock<Profile> = LazyLock::new(|| {
    include_str!("../tuning/hopper.json").parse().expect("the table is a profile")
});

/// What takes over a device's choices and its compiler, while it tries variants.
pub trait Tuner: Send + Sync {
    /// The point to use in place of the `usual` values, if any.
    fn choose(&self, space: Space, workload: &str, usual: Vec<String>) -> Option<Vec<usize>>;

    /// What [`Gpu::machine_code`] gives for the source, or none to have it compiled as usual.
    fn machine_code(&self, _: &Source) -> Option<Result<Arc<[u8]>>> {
        None
    }
}

/// What a tuner answers for a source that it only wanted to see.
pub const NOT_YET_COMPILED: Error = Error::Unfit { reason: "it is not compiled yet" };

pub(super) struct Choices {
    profile: Profile,
    table: Option<&'static Profile>,
    /// The kernels and workloads whose entries have been warned of.
    refused: Mutex<HashSet<(&'static str, String)>>,
    tuner: RwLock<Option<Arc<dyn Tuner>>>,
}

impl Choices {
    pub fn new(card: &Card, tuning: &Tuning) -> Self {
        let saved = || Profile::default_path().map_or(Ok(Profile::default()), Profile::read);
        let profile = match tuning {
            Tuning::Saved => {
                saved().inspect_err(|why| log::warn!("{why}; it is ignored")).unwrap_or_default()
            }
            Tuning::Profile(profile) => profile.clone(),
            Tuning::BuiltIn | Tuning::Off => Profile::default(),
        };
        let cards: Vec<_> = profile.cards().collect();
        if !cards.is_empty() && !cards.contains(&&*card.name) {
            log::warn!(
                "the tuning profile is for {}, so {} does not use it",
                printable(cards.join(" and ")),
                card.name
            );
        }
        let table = (*tuning != Tuning::Off && card.capability == Some(90)).then(|| &*HOPPER);
        Self { profile, table, refused: Mutex::default(), tuner: RwLock::default() }
    }

    pub fn tuner(&self) -> Option<Arc<dyn Tuner>> {
        self.tuner.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// The profile's values and the table's, as far as they exist and are valid.
    fn entries<K: Knobs>(&self, card: &str, workload: &str, defaults: K) -> Vec<Entry<K>> {
        let read = |profile: &Profile, card: &str, start: K, is_built_in| {
            let knobs = tuning::with_values(start, profile.values(card, K::KERNEL, workload)?);
            let knobs =
                knobs.inspect_err(|why| self.refuse::<K>(workload, why, is_built_in)).ok()?;
            Some(Entry { knobs, is_built_in, is_refused: AtomicBool::new(false) })
        };
        let built_in = self.table.and_then(|table| {
            [card, table.cards().next()?]
                .into_iter()
                .find_map(|card| read(table, card, defaults, true))
        });
        let start = built_in.as_ref().map_or(defaults, |entry| entry.knobs);
        read(&self.profile, card, start, false).into_iter().chain(built_in).collect()
    }

    /// The table is passed over quietly: its user can do nothing about it.
    fn refuse<K: Knobs>(&self, workload: &str, why: &dyn Display, is_built_in: bool) {
        let mut refused = lock(&self.refused);
        let is_news = !is_built_in && refused.insert((K::KERNEL, workload.into()));
        let level = if is_news { log::Level::Warn } else { log::Level::Debug };
        let (workload, why) = (printable(workload), printable(why));
        log::log!(level, "the tuned values of {} for {workload} are ignored: {why}", K::KERNEL);
    }
}

struct Entry<K> {
    knobs: K,
    is_built_in: bool,
    /// Relaxed: it guards no data, and only saves a second attempt.
    is_refused: AtomicBool,
}

impl Gpu {
    /// The values that were [tuned](crate::tuning) for one of your kernels on this card, or else `defaults`.
    ///
    /// `workload` names what is tuned apart, such as the type. The result is `defaults`, or listed values
    /// that meet the constraint.
    pub fn tuned<K: Knobs>(&self, workload: &str, defaults: K) -> K {
        let usual = self
            .choices
            .entries(&self.card.name, workload, defaults)
            .first()
            .map_or(defaults, |it| it.knobs);
        self.tried(&|| workload.into(), usual).unwrap_or(usual)
    }

    /// What `prepare` makes of a primitive's knobs. If it fails on tuned ones, it gets the next in line. So
    /// it must not enqueue anything.
    ///
    /// A `workload` is what is tuned apart. Saved profiles go by its `name`, so that must never change.
    pub(crate) fn prepare_tuned<W: Copy + Hash + Eq + Send + Sync + 'static, K: Knobs, T>(
        &self,
        (workload, name): (W, fn(W) -> String),
        defaults: K,
        prepare: impl Fn(K) -> Result<T>,
    ) -> Result<T> {
        let name = || name(workload);
        let entries = |_: &W| Ok(self.choices.entries(&self.card.name, &name(), defaults));
        let entries = self.programs.get(workload, entries)?;
        let usable = || entries.iter().filter(|entry| !entry.is_refused.load(Ordering::Relaxed));
        let usual = usable().next().map_or(defaults, |entry| entry.knobs);
        if let Some(variant) = self.tried(&name, usual) {
            return prepare(variant);
        }
        self.first_that_works(usable(), defaults, &prepare, &name)
    }

    /// An entry is to blame only if something after it works.
    fn first_that_works<'a, K: Knobs, T>(
        &self,
        mut entries: impl Iterator<Item = &'a Entry<K>>,
        defaults: K,
        prepare: &impl Fn(K) -> Result<T>,
        workload: &dyn Fn() -> String,
    ) -> Result<T> {
        let Some(entry) = entries.next() else { return prepare(defaults) };
        match prepare(entry.knobs) {
            Err(why @ (Error::Unfit { .. } | Error::Compile { .. })) => {
                self.first_that_works(entries, defaults, prepare, workload).inspect(|_| {
                    self.choices.refuse::<K>(&workload(), &why, entry.is_built_in);
                    entry.is_refused.store(true, Ordering::Relaxed);
                })
            }
            prepared => prepared,
        }
    }

    fn tried<K: Knobs>(&self, workload: &dyn Fn() -> String, usual: K) -> Option<K> {
        let tuner = self.choices.tuner()?;
        tuning::at(&tuner.choose(Space::of::<K>(), &workload(), usual.own_values())?)
    }

    /// For `warpline-bench`.
    ///
    /// # Safety
    ///
    /// The tuner must answer for a source with what [`machine_code`](Self::machine_code) gave for it.
    #[doc(hidden)]
    pub unsafe fn set_tuner(&self, tuner: Option<Arc<dyn Tuner>>) {
        *self.choices.tuner.write().unwrap_or_else(PoisonError::into_inner) = tuner;
    }

    /// Compiles without the disk cache, which thousands of variants would flood.
    #[doc(hidden)]
    pub fn machine_code(&self, source: &Source) -> Result<Vec<u8>> {
        self.compiler.build(source, None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    crate::knobs! {
        struct Depth for "kernel" {
            depth: usize = [1, 2, 3, 4],
        }
    }

    #[test]
    fn the_first_card_of_the_table_serves_where_another_has_no_entry() {
        let mut table = Profile::default();
        for (card, workload, depth) in [("A", "both", 2), ("A", "first", 3), ("B", "both", 4)] {
            table.insert(card, workload, Depth { depth });
        }
        let choices = Choices {
            profile: Profile::default(),
            table: Some(Box::leak(table.into())),
            refused: Mutex::default(),
            tuner: RwLock::default(),
        };
        let depth =
            |(card, workload)| choices.entries(card, workload, Depth { depth: 1 })[0].knobs.depth;
        assert_eq!([("B", "both"), ("B", "first"), ("C", "both")].map(depth), [4, 3, 2]);
        assert_eq!(HOPPER.cards().next(), Some("NVIDIA H100 80GB HBM3"));
    }
}
