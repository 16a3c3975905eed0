//! The kernel cache on disk.

use std::{
    fs::{self, File, Permissions},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use warpline_emulator::Card;

use crate::support::{EMULATOR, emulator_options, in_processes};

const SOURCE: &str = "extern \"C\" __global__ void nothing() {}";

/// How often the compiler runs for a new device to load a kernel.
fn compilations(folder: &Path, card: &str, source: &str) -> u64 {
    let device = emulator_options()
        .cache_dir(Some(folder.into()))
        .open(&Card::named(card).device_name())
        .unwrap();
    let before = EMULATOR.activity().compilations;
    device.gpu().unwrap().compile(source).unwrap().kernel(c"nothing").unwrap();
    EMULATOR.activity().compilations - before
}

fn twice(folder: &Path) -> [u64; 2] {
    [(); 2].map(|()| compilations(folder, "hopper", SOURCE))
}

fn files(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn it_spares_the_compiler_and_survives_damage() {
    let parent = tempfile::tempdir().unwrap();
    let folder = &parent.path().join("kernels");
    assert_eq!(twice(folder), [1, 0]);
    assert_eq!(compilations(folder, "volta", SOURCE), 1, "another architecture");
    assert_eq!(compilations(folder, "hopper", &format!("{SOURCE} ")), 1, "another source");
    assert_eq!(files(folder).len(), 3, "no draft is left behind");
    files(folder)
        .iter()
        .for_each(|file| File::options().write(true).open(file).unwrap().set_len(100).unwrap());
    assert_eq!(twice(folder), [1, 0]);
}

#[test]
fn one_that_cannot_be_written_is_no_error() {
    assert_eq!(twice(tempfile::NamedTempFile::new().unwrap().path()), [1, 1]);
    // Not even root can write there, which is also how a full disk fails.
    assert_eq!(twice(Path::new("/proc/self")), [1, 1]);
}

#[test]
fn it_is_private_or_else_unused() {
    let parent = tempfile::tempdir().unwrap();
    let folder = &parent.path().join("kernels");
    assert_eq!(twice(folder), [1, 0]);
    assert_eq!(fs::metadata(folder).unwrap().permissions().mode() & 0o777, 0o700);
    fs::set_permissions(folder, Permissions::from_mode(0o777)).unwrap();
    assert_eq!(twice(folder), [1, 1]);
}

#[test]
fn the_oldest_kernels_make_room_and_other_files_stay() {
    let folder = tempfile::tempdir().unwrap();
    let paths = [format!("{:032}.bin", 1), format!("{:032}.bin", 2), "notes.bin".into()]
        .map(|name| folder.path().join(name));
    for (path, time) in
        paths.iter().zip([SystemTime::now(), SystemTime::UNIX_EPOCH, SystemTime::UNIX_EPOCH])
    {
        let file = File::create(path).unwrap();
        file.set_len(200 << 20).and(file.set_modified(time)).unwrap();
    }
    assert_eq!(twice(folder.path()), [1, 0]);
    assert_eq!(paths.map(|path| path.exists()), [true, false, true]);
}

#[test]
fn racing_processes_share_it() {
    let folder = tempfile::tempdir().unwrap();
    in_processes(4, folder.path(), |shared| {
        assert_eq!(twice(shared)[1], 0);
        assert_eq!(
            files(shared).iter().filter(|file| file.extension().unwrap() == "bin").count(),
            1
        );
    });
}
