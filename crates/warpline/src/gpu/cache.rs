//! Compiled kernels on disk. The cache is only ever a shortcut, so none of its failures is an error.
//!
//! A file is named by the hash of all that went into it, and holds a hash of its code, then the
//! code: a driver that is handed a damaged image may crash.

use std::{
    env, fs, io,
    path::PathBuf,
    process,
    sync::atomic::{AtomicU64, Ordering},
};

use twox_hash::XxHash3_128;

use super::library::path_in;

pub(super) struct Cache {
    pub folder: PathBuf,
}

impl Cache {
    pub fn default_folder() -> Option<PathBuf> {
        path_in("WARPLINE_CACHE_DIR").or_else(|| {
            let base = path_in(if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_CACHE_HOME" });
            Some(base.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("warpline/kernels"))
        })
    }

    pub fn key<'a>(inputs: impl IntoIterator<Item = &'a str>) -> u128 {
        XxHash3_128::oneshot(inputs.into_iter().collect::<Vec<_>>().join("\0").as_bytes())
    }

    pub fn read(&self, key: u128) -> Option<Vec<u8>> {
        let file = fs::read(self.path(key)).ok()?;
        let (checksum, code) = file.split_first_chunk()?;
        (*checksum == checksum_of(code)).then(|| code.to_vec())
    }

    pub fn write(&self, key: u128, code: &[u8]) {
        if let Err(error) = self.try_write(key, code) {
            log::warn!("cannot keep a compiled kernel in {}: {error}", self.folder.display());
        }
    }

    /// Writes under a name of its own and then renames, so that no reader sees half a file.
    fn try_write(&self, key: u128, code: &[u8]) -> io::Result<()> {
        static WRITES: AtomicU64 = AtomicU64::new(0);
        let mut folder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.recursive(true).create(&self.folder)?;

        let path = self.path(key);
        // Relaxed: only the number's uniqueness matters.
        let writer = format!("{}-{}.tmp", process::id(), WRITES.fetch_add(1, Ordering::Relaxed));
        let draft = path.with_extension(writer);
        fs::write(&draft, [&checksum_of(code), code].concat())
            .and_then(|()| fs::rename(&draft, &path))
            .inspect_err(|_| _ = fs::remove_file(&draft))
    }

    fn path(&self, key: u128) -> PathBuf {
        self.folder.join(format!("{key:032x}.bin"))
    }
}

fn checksum_of(code: &[u8]) -> [u8; 16] {
    XxHash3_128::oneshot(code).to_le_bytes()
}
