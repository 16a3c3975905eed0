//! Compiled kernels on disk. The cache is only ever a shortcut, so none of its failures is an error.
//!
//! A file is named by the hash of all that went into it, and holds a hash of its code, then the
//! code: a driver that is handed a damaged image may crash.

use std::{fs, path::PathBuf};

use twox_hash::XxHash3_128;

use crate::files;

pub(super) struct Cache {
    pub folder: PathBuf,
}

impl Cache {
    pub fn default_folder() -> Option<PathBuf> {
        files::path_in("WARPLINE_CACHE_DIR")
            .or_else(|| Some(files::user_folder("XDG_CACHE_HOME", ".cache")?.join("kernels")))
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
        if let Err(error) =
            files::replace(&self.path(key), &[&checksum_of(code), code].concat(), false)
        {
            log::warn!("cannot keep a compiled kernel in {}: {error}", self.folder.display());
        }
    }

    fn path(&self, key: u128) -> PathBuf {
        self.folder.join(format!("{key:032x}.bin"))
    }
}

fn checksum_of(code: &[u8]) -> [u8; 16] {
    XxHash3_128::oneshot(code).to_le_bytes()
}
