//! Loads the peers' libraries, which `peers/build` makes.

use std::{
    env,
    ffi::{CStr, c_char},
    path::PathBuf,
    sync::OnceLock,
};

use libloading::Library;
use warpline::Device;
use warpline_bench::Result;

/// One version of another library, behind the C interface in `peers/`.
pub struct Peer {
    pub name: String,
    pub library: Library,
}

/// `WARPLINE_PEERS`, or else `target/peers` as seen from a program in `target/release`.
pub fn folder() -> Result<PathBuf> {
    let folder = match env::var_os("WARPLINE_PEERS") {
        Some(folder) => folder.into(),
        None => env::current_exe()?.with_file_name("../peers"),
    };
    let advice = "run peers/build, or set WARPLINE_PEERS";
    Ok(folder
        .canonicalize()
        .map_err(|why| format!("no peers in {}: {why}; {advice}", folder.display()))?)
}

/// A device's peers, which stay loaded.
pub fn for_device(device: &Device) -> Result<&'static [Peer]> {
    static PEERS: [OnceLock<Vec<Peer>>; 2] = [const { OnceLock::new() }; _];
    let loaded = &PEERS[usize::from(device.gpu().is_some())];
    let files: &[_] = match device.gpu() {
        None => &["tbb.so"],
        Some(gpu) if gpu.card().architecture.starts_with("sm_") => {
            &["cub-toolkit.so", "cub-newest.so"]
        }
        Some(_) => return Err(format!("{device} has no peer: CUB needs an NVIDIA card").into()),
    };
    if let Some(peers) = loaded.get() {
        return Ok(peers);
    }
    let peers = files.iter().map(|file| load(file)).collect::<Result<_>>()?;
    Ok(loaded.get_or_init(|| peers))
}

fn load(file: &str) -> Result<Peer> {
    let path = folder()?.join(file);
    // SAFETY: the library is a build of `peers/`, whose functions have these signatures.
    unsafe {
        let library = Library::new(&path).map_err(|error| {
            let why = std::error::Error::source(&error).unwrap_or(&error);
            format!("{why}; run peers/build")
        })?;
        if let Ok(set_threads) = library.get::<unsafe extern "C" fn(usize)>("peer_set_threads") {
            set_threads(rayon::current_num_threads());
        }
        let name =
            CStr::from_ptr(library.get::<unsafe extern "C" fn() -> *const c_char>("peer_name")?());
        Ok(Peer { name: name.to_string_lossy().into(), library })
    }
}
