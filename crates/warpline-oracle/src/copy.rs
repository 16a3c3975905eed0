//! Batched copy.

/// What a batched copy did, apart from writing its target.
#[derive(Debug, Default)]
pub struct Copied {
    /// Where each range would start if they were packed, and where the last would end.
    pub offsets: Vec<u64>,
    /// The lowest index of a range that left its buffer.
    pub first_bad: Option<usize>,
}

/// Copies ranges of `(source start, target start, length)`. Those with no target start are packed,
/// and one with no source start repeats the source's item of its own index.
pub fn copy<T: Copy>(
    ranges: impl IntoIterator<Item = (Option<u64>, Option<u64>, u64)>,
    source: &[T],
    target: &mut [T],
) -> Copied {
    let (mut copied, mut end) = (Copied::default(), 0u64);
    for (index, (from, to, length)) in ranges.into_iter().enumerate() {
        let fits = |start: u64, limit: usize| {
            start.checked_add(length).is_some_and(|end| end <= limit as u64)
        };
        copied.offsets.push(end);
        if !fits(from.unwrap_or(0), from.map_or(1 << 48, |_| source.len()))
            || to.is_some_and(|to| !fits(to, target.len()))
        {
            copied.first_bad.get_or_insert(index);
            continue;
        }
        let to = to.unwrap_or(end);
        end = end.saturating_add(length);
        for k in 0..if fits(to, target.len()) { length } else { 0 } {
            target[(to + k) as usize] = source[from.map_or(index, |from| (from + k) as usize)];
        }
    }
    copied.offsets.push(end);
    copied
}
