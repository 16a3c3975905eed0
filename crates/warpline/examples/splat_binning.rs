//! The tile binning of Gaussian splats, with no trip to the host: the splats are ordered by depth, each is listed once
//! for every tile that it touches, a stable sort orders the list by tile, and each tile finds its range of it.

use rand::{Rng, SeedableRng, rngs::SmallRng};
use warpline::{Device, Element, Expand, Gather, Map, Result, Search, Sort, operator};

/// A tile's side in pixels, and the screen's size in tiles.
const SIDE: f32 = 16.0;
const COLUMNS: u32 = 120;
const ROWS: u32 = 68;
const TILES: usize = (COLUMNS * ROWS) as usize;

#[derive(Clone, Copy, Element)]
struct Splat {
    x: f32,
    y: f32,
    radius: f32,
    depth: f32,
}

/// The first tile that a splat touches along one axis, and how many it does.
#[operator]
fn span(centre: f32, radius: f32, tiles: u32) -> (u32, u32) {
    let start = (((centre - radius) / SIDE) as u32).min(tiles);
    let end = (((centre + radius) / SIDE).ceil() as u32).min(tiles);
    (start, end - start)
}

#[operator]
fn tiles_touched(splat: Splat) -> u32 {
    span(splat.x, splat.radius, COLUMNS).1 * span(splat.y, splat.radius, ROWS).1
}

#[operator]
fn nth_tile(splat: Splat, rank: u32) -> u32 {
    let (left, width) = span(splat.x, splat.radius, COLUMNS);
    let (top, _) = span(splat.y, splat.radius, ROWS);
    (top + rank / width) * COLUMNS + left + rank % width
}

#[operator]
fn depth(splat: Splat) -> f32 {
    splat.depth
}

/// The splats' ids, of which tile `t` has `offsets[t]..offsets[t + 1]`. A longer list than `capacity` is a fault.
fn bin(device: &Device, splats: &[Splat], capacity: usize) -> Result<(Vec<u32>, Vec<u32>)> {
    let (splats, zeros) = (device.upload(splats)?, || device.zeros::<u32>(capacity));

    // There are fewer splats than entries, so it is these that are sorted by depth.
    let (mut order, mut sorted) =
        (device.zeros::<u32>(splats.len())?, device.zeros::<Splat>(splats.len())?);
    Sort::ascending().argsort(device, &Map::new(depth).of(&splats), &mut order)?;
    Gather::new(&order).run(device, &splats, &mut sorted)?;

    // An entry for each tile of each splat. Their count stays on the device.
    let (mut owners, mut ranks, mut count) = (zeros()?, zeros()?, device.zeros(1)?);
    let lengths = Map::new(tiles_touched).of(&sorted);
    Expand::new(&lengths).run(device, &mut owners, &mut ranks, &mut count)?;

    // The sort computes each entry's tile and id as it reads them.
    let entries = Gather::new(owners.limit(&count)).of(&sorted);
    let (mut tiles, mut ids) = (zeros()?, zeros()?);
    Sort::ascending()
        .bits(0..TILES.ilog2() + 1)
        .values(&Gather::new(owners.limit(&count)).of(&order), &mut ids)
        .run(device, &Map::new(nth_tile).of((&entries, &ranks)), &mut tiles)?;

    // A tile's range starts after the entries of all earlier tiles.
    let every_tile = Map::iota().rows(1, TILES + 1).of(());
    let mut offsets = device.zeros::<u32>(TILES + 1)?;
    Search::lower_bound().run(device, tiles.limit(&count), &every_tile, &mut offsets)?;
    Ok((ids.to_vec()?, offsets.to_vec()?))
}

fn run(count: usize) -> Result<()> {
    let (device, rng) = (Device::best(), &mut SmallRng::seed_from_u64(1));
    // Some splats are off the screen. The depths are coarse, so many are equal.
    let splats = Vec::from_iter((0..count).map(|_| Splat {
        x: rng.random_range(-100.0..2020.0),
        y: rng.random_range(-100.0..1180.0),
        radius: rng.random_range(1.0..40.0),
        depth: rng.random_range(1..40) as f32 / 8.0,
    }));
    // None is over 80 pixels wide, so none touches over 6 x 6 tiles.
    let (ids, offsets) = bin(&device, &splats, count * 36)?;

    let touches = |centre: f32, radius: f32, tile: u32| {
        centre + radius > tile as f32 * SIDE && centre - radius < (tile + 1) as f32 * SIDE
    };
    for (tile, range) in (0..).zip(offsets.windows(2)) {
        let mut expected = Vec::from_iter((0..count as u32).filter(|&id| {
            let Splat { x, y, radius, .. } = splats[id as usize];
            touches(x, radius, tile % COLUMNS) && touches(y, radius, tile / COLUMNS)
        }));
        expected.sort_by(|&a, &b| splats[a as usize].depth.total_cmp(&splats[b as usize].depth));
        let found = &ids[range[0] as usize..range[1] as usize];
        assert_eq!(found, expected, "tile {tile} is wrong on {device}");
    }
    println!("{count} splats made {} entries in {TILES} tiles, on {device}", offsets[TILES]);
    Ok(())
}

fn main() -> Result<()> {
    run(1 << 14)
}

#[test]
fn it_agrees_with_plain_loops() {
    run(0).unwrap();
    run(2000).unwrap();
}
