//! Finds the vendors' shared libraries, and binds their functions.

use std::{
    error::Error,
    ffi::CStr,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use libloading::Library;

use super::Vendor;
use crate::files::path_in;

/// Opens a library for good: drivers start threads and register exit handlers.
pub(super) fn open(path: &Path) -> Result<&'static Library, String> {
    // SAFETY: the path names a vendor's library, or what the user says is one.
    match unsafe { Library::new(path) } {
        Ok(library) => Ok(Box::leak(Box::new(library))),
        Err(error) => Err(error.source().unwrap_or(&error).to_string()),
    }
}

/// The path that an option gives, or else an environment variable.
pub(super) fn chosen(option: Option<&Path>, variable: &str) -> Option<PathBuf> {
    option.map(Path::to_owned).or_else(|| path_in(variable))
}

/// The places to try: the loader's path, the toolkit, then conda.
pub(super) fn installed(vendor: Vendor, files: &'static [&str]) -> impl Iterator<Item = PathBuf> {
    let (variables, usual) = vendor.toolkit();
    let roots = variables.iter().filter_map(|variable| path_in(variable));
    let roots = roots.chain([usual.into()]).chain(path_in("CONDA_PREFIX"));
    let folders = roots.flat_map(|root| ["lib64", "lib", "bin"].map(|folder| root.join(folder)));
    files.iter().map(PathBuf::from).chain(within(folders, files))
}

/// The places where pip may have put the files. Python is asked only if the search gets this far.
pub(super) fn from_pip(vendor: Vendor, files: &'static [&str]) -> impl Iterator<Item = PathBuf> {
    let sites = std::iter::once_with(python_path).flatten();
    within(
        sites.flat_map(move |site| vendor.wheel_folders().iter().map(move |f| site.join(f))),
        files,
    )
}

fn within(
    folders: impl Iterator<Item = PathBuf>,
    files: &'static [&str],
) -> impl Iterator<Item = PathBuf> {
    let paths = folders.flat_map(move |folder| files.iter().map(move |file| folder.join(file)));
    paths.filter(|path| path.exists())
}

fn python_path() -> Vec<PathBuf> {
    let mut python = Command::new("python3");
    python.args(["-c", "import sys; print(*sys.path, sep='\\n')"]).stdin(Stdio::null());
    let listing = python.output().map(|output| output.stdout).unwrap_or_default();
    // The working directory is on that path too, and is no place to load code from.
    let listing = String::from_utf8_lossy(&listing);
    listing.lines().map(PathBuf::from).filter(|path| path.is_absolute()).collect()
}

/// Declares a table of C functions that return a status, with a method that calls each.
///
/// A row gives NVIDIA's name and AMD's, which is empty where a vendor has no such function. The
/// methods hand the status to the table's own `check`.
macro_rules! function_table {
    (
        $(#[$doc:meta])* struct $table:ident -> $result:ty;
        $($method:ident = $nvidia:literal | $amd:literal ($($name:ident: $type:ty),*);)*
    ) => {
        $(#[$doc])*
        pub(super) struct $table {
            pub vendor: Vendor,
            $($method: Option<unsafe extern "C" fn($($type),*) -> std::ffi::c_int>,)*
        }

        #[allow(clippy::too_many_arguments, reason = "the signatures are the vendors'")]
        impl $table {
            fn bind(vendor: Vendor, library: &'static libloading::Library) -> Result<Self, String> {
                Ok(Self {
                    vendor,
                    $($method: match vendor.pick($nvidia, $amd) {
                        "" => None,
                        // SAFETY: the row has the signature that the vendor's header declares.
                        name => Some(*unsafe { library.get(name) }
                            .map_err(|_| format!("it is too old to have `{name}`"))?),
                    },)*
                })
            }

            $(#[allow(dead_code, reason = "`check` calls one function by its field")]
            pub unsafe fn $method(&self, $($name: $type),*) -> $result {
                let function = self.$method.expect("called only for a vendor that has it");
                // SAFETY: the caller keeps the function's contract.
                self.check(self.vendor.pick($nvidia, $amd), unsafe { function($($name),*) })
            })*
        }
    };
}
pub(super) use function_table;

/// Calls a function that returns its result through a pointer.
pub(super) fn returned<T: Default, E>(call: impl FnOnce(*mut T) -> Result<(), E>) -> Result<T, E> {
    let mut value = T::default();
    call(&raw mut value).map(|()| value)
}

/// The C string at the start of a buffer.
pub(super) fn text_of(bytes: &[u8]) -> String {
    CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into_owned()
}
