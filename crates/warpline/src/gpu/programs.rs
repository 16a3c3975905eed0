//! The kernels that a device has loaded for the primitives.

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    hash::Hash,
    sync::{Arc, PoisonError, RwLock},
};

use crate::Result;

type Table<Key, Program> = HashMap<Key, Arc<Program>>;

/// A table for each primitive, found by its type.
#[derive(Default)]
pub(crate) struct Programs(RwLock<HashMap<TypeId, Box<dyn Any + Send + Sync>>>);

impl Programs {
    /// What `build` made for this key. It runs outside the lock, so that warm calls never wait for
    /// a compiler; threads that race to build the same program all get the first.
    pub fn get<Key: Hash + Eq + Any + Send + Sync, Program: Any + Send + Sync>(
        &self,
        key: Key,
        build: impl FnOnce() -> Result<Program>,
    ) -> Result<Arc<Program>> {
        let id = TypeId::of::<Table<Key, Program>>();
        let tables = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let table = tables.get(&id).and_then(|it| it.downcast_ref::<Table<Key, Program>>());
        if let Some(program) = table.and_then(|table| table.get(&key)) {
            return Ok(program.clone());
        }
        drop(tables);

        let built = Arc::new(build()?);
        let mut tables = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let table = tables.entry(id).or_insert_with(|| Box::new(Table::<Key, Program>::new()));
        let table = table.downcast_mut::<Table<Key, Program>>().expect("it is filed by its type");
        Ok(table.entry(key).or_insert(built).clone())
    }
}
