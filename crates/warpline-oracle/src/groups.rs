//! Groups by index and by key.

use std::{collections::HashMap, hash::Hash};

/// The positions of each group's indices, in their order. Other indices are left out.
pub fn groups(indices: impl IntoIterator<Item = i64>, count: usize) -> Vec<Vec<usize>> {
    let mut groups = vec![Vec::new(); count];
    for (position, index) in indices.into_iter().enumerate() {
        if let Some(group) = usize::try_from(index).ok().and_then(|index| groups.get_mut(index)) {
            group.push(position);
        }
    }
    groups
}

/// The first item of each key in their order, and the place of each item's key among those.
pub fn factorize<T: Copy, K: Eq + Hash>(
    items: &[T],
    key_of: impl Fn(T) -> K,
) -> (Vec<T>, Vec<usize>) {
    let (mut distinct, mut ids) = (Vec::new(), HashMap::new());
    let mut id_of = |&item: &T| {
        *ids.entry(key_of(item)).or_insert_with(|| {
            distinct.push(item);
            distinct.len() - 1
        })
    };
    let ids = items.iter().map(&mut id_of).collect();
    (distinct, ids)
}
