//! The kernels that a device has loaded for the primitives.

use std::{
    any::Any,
    hash::{BuildHasher, Hash},
    sync::{Arc, PoisonError, RwLock},
};

use foldhash::{HashMap, fast::RandomState};

use crate::Result;

type Shared = Arc<dyn Any + Send + Sync>;
/// Whether a key and its program are the ones that are wanted.
type Matches<'a> = &'a dyn Fn(&(Shared, Shared)) -> bool;

/// Keys and programs of any types, by the keys' hashes. A table for each type would take long to compile.
#[derive(Default)]
pub(crate) struct Programs {
    table: RwLock<HashMap<u64, Vec<(Shared, Shared)>>>,
    hasher: RandomState,
}

impl Programs {
    /// What `build` made for this key. It runs outside the lock, so that warm calls never wait for
    /// a compiler; threads that race to build the same program all get the first.
    pub fn get<Key: Hash + Eq + Clone + Any + Send + Sync, Program: Any + Send + Sync>(
        &self,
        key: Key,
        build: impl FnOnce(&Key) -> Result<Program>,
    ) -> Result<Arc<Program>> {
        let hash = self.hasher.hash_one(&key);
        let matches: Matches<'_> =
            &|(other, program)| other.downcast_ref() == Some(&key) && program.is::<Program>();
        let program = match self.find(hash, matches) {
            Some(program) => program,
            None => self.insert(hash, matches, (Arc::new(key.clone()), Arc::new(build(&key)?))),
        };
        Ok(program.downcast().expect("its type has matched"))
    }

    fn find(&self, hash: u64, matches: Matches<'_>) -> Option<Shared> {
        let table = self.table.read().unwrap_or_else(PoisonError::into_inner);
        table.get(&hash)?.iter().find(|it| matches(it)).map(|(_, program)| program.clone())
    }

    fn insert(&self, hash: u64, matches: Matches<'_>, entry: (Shared, Shared)) -> Shared {
        let mut table = self.table.write().unwrap_or_else(PoisonError::into_inner);
        let entries = table.entry(hash).or_default();
        let at = entries.iter().position(matches).unwrap_or_else(|| {
            entries.push(entry);
            entries.len() - 1
        });
        entries[at].1.clone()
    }
}
