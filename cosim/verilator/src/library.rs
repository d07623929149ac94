//! A built design, loaded into this process. The other side of this interface is `shim/shim.cpp`.

use crate::tape::Recorder;
use crate::{Declaration, Error, Record, Shelf, Sim, Wiring};
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_void};
use std::path::Path;
use std::sync::Arc;

#[repr(C)]
struct Entry {
    name: *const c_char,
    value: u64,
}

#[repr(C)]
struct Api {
    /// Names and widths, which are negative for inputs. Both tables end with a null name.
    ports: *const Entry,
    parameters: *const Entry,
    top: *const c_char,
    calls: Calls,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Calls {
    /// Also stores the address of each port in `pins`.
    pub create:
        unsafe extern "C" fn(seed: i32, count: i32, plusargs: *const *const c_char, pins: *mut *mut u8) -> *mut c_void,
    pub destroy: unsafe extern "C" fn(*mut c_void),
    /// Returns null, or the reason why the RTL stopped.
    pub eval: unsafe extern "C" fn(*mut c_void, time_ns: u64, asserting: bool) -> *const c_char,
    /// Returns VCD text, which lasts until the next call, or null if the design was built without tracing.
    pub dump: unsafe extern "C" fn(*mut c_void, declarations: bool) -> *const c_char,
    /// Those made since the last call. They last until the next.
    pub take_records: unsafe extern "C" fn(*mut c_void, count: *mut usize) -> *const Record,
}

pub(crate) struct Loaded {
    pub calls: Calls,
    pub ports: Vec<Declaration>,
    pub top: String,
    parameters: BTreeMap<String, u64>,
    _code: libloading::Library,
}

/// A simulation library. Clones share it, and every `Sim` keeps it loaded.
#[derive(Clone)]
pub struct Library {
    loaded: Arc<Loaded>,
    plusargs: Vec<CString>,
    wiring: Arc<Wiring>,
    shelf: Option<Shelf>,
}

impl Library {
    /// Loads a file that `Toolchain::build` returned.
    pub fn load(path: &Path) -> Result<Self, Error> {
        // SAFETY: the file was built around our shim, whose `cosim_api` is a constant of this layout with
        // null-terminated tables. `Loaded` owns the code for as long as the function pointers are reachable.
        unsafe {
            let code = libloading::Library::new(path)?;
            let api = &**code.get::<*const Api>(b"cosim_api\0")?;
            let loaded = Arc::new(Loaded {
                calls: api.calls,
                ports: read_table(api.ports).into_iter().map(declaration).collect(),
                top: CStr::from_ptr(api.top).to_string_lossy().into_owned(),
                parameters: read_table(api.parameters).into_iter().collect(),
                _code: code,
            });
            Ok(Self { loaded, plusargs: Vec::new(), wiring: Arc::default(), shelf: None })
        }
    }

    /// The same library, whose simulations find `plusargs`, such as `+verbose`, on their command line.
    pub fn with_plusargs(&self, plusargs: &[String]) -> Result<Self, Error> {
        let plusargs = plusargs.iter().map(|plusarg| CString::new(plusarg.as_str())).collect::<Result<_, _>>()?;
        Ok(Self { plusargs, ..self.clone() })
    }

    pub fn with_wiring(&self, wiring: Wiring) -> Self {
        Self { wiring: Arc::new(wiring), ..self.clone() }
    }

    /// The same library, whose simulations record their inputs.
    pub fn with_shelf(&self, shelf: Shelf) -> Self {
        Self { shelf: Some(shelf), ..self.clone() }
    }

    pub fn ports(&self) -> &[Declaration] {
        &self.loaded.ports
    }

    /// The elaborated value of an integer parameter of the top module.
    pub fn parameter(&self, name: &str) -> Option<u64> {
        self.loaded.parameters.get(name).or(self.wiring.parameters.get(name)).copied()
    }

    /// A new copy of the design with every input low that is not tied, and registers and memories filled at random from `seed`.
    pub fn instantiate(&self, seed: u64) -> Sim {
        let mut sim = Sim::new(Arc::clone(&self.loaded), Arc::clone(&self.wiring), seed, &self.plusargs);
        sim.recorder = self.shelf.clone().map(|shelf| Box::new(Recorder::new(seed, shelf)));
        sim
    }
}

fn declaration((name, width): (String, u64)) -> Declaration {
    Declaration { name, width: (width as i64).unsigned_abs() as usize, is_input: (width as i64) < 0 }
}

/// # Safety
/// `entry` starts an array of entries with C strings as names, which ends with a null name.
unsafe fn read_table(mut entry: *const Entry) -> Vec<(String, u64)> {
    let mut table = Vec::new();
    // SAFETY: the loop stops at the terminator that the caller promised.
    unsafe {
        while !(*entry).name.is_null() {
            table.push((CStr::from_ptr((*entry).name).to_string_lossy().into_owned(), (*entry).value));
            entry = entry.add(1);
        }
    }
    table
}
