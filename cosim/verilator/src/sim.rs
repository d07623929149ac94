//! One running copy of a design: its pins and its clock.

use crate::error::{At, Error, RtlStopped};
use crate::{WaveFormat, library::Loaded};
use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io, ptr, slice};

const _: () = assert!(cfg!(target_endian = "little"), "ports are read as little-endian bytes");

/// A port of the top module, valid for every `Sim` of the library that it came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Port {
    index: u32,
    width: u32,
}

impl Port {
    /// The width in bits.
    #[inline]
    pub fn width(self) -> usize {
        self.width as usize
    }
}

/// Verilator keeps a port in the smallest of `u8`, `u16`, `u32` and `u64` that fits, or else in `u32` words.
#[derive(Clone, Copy)]
struct Pin {
    address: *mut u8,
    width: usize,
}

pub struct Sim {
    handle: *mut c_void,
    pins: Box<[Pin]>,
    library: Arc<Loaded>,
}

impl Sim {
    pub(crate) fn new(library: Arc<Loaded>, seed: u64, plusargs: &[CString]) -> Self {
        // Verilator takes a positive `int`, and reads zero as "pick one yourself".
        let seed = ((seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 33) as i32).max(1);
        let mut addresses = vec![ptr::null_mut(); library.ports.len()];
        let plusargs: Vec<_> = plusargs.iter().map(|plusarg| plusarg.as_ptr()).collect();
        // SAFETY: `create` copies the plusargs, and `addresses` has the one slot per port that it fills.
        let handle =
            unsafe { (library.calls.create)(seed, plusargs.len() as i32, plusargs.as_ptr(), addresses.as_mut_ptr()) };
        let widths = library.ports.iter().map(|&(_, width)| width as usize);
        let pins = addresses.into_iter().zip(widths).map(|(address, width)| Pin { address, width }).collect();
        Self { handle, pins, library }
    }

    pub fn port(&self, name: &str) -> Result<Port, Error> {
        let index = self.library.ports.iter().position(|(port, _)| port == name);
        let index = index.ok_or_else(|| Error::UnknownPort { name: name.to_owned() })?;
        Ok(Port { index: index as u32, width: self.pins[index].width as u32 })
    }

    /// Reads a port of up to 64 bits.
    #[inline]
    pub fn get(&self, port: Port) -> u64 {
        let Pin { address, width } = self.pins[port.index as usize];
        // SAFETY: the port lives as long as `self`, in an integer of this size.
        unsafe {
            match width {
                ..=8 => address.read().into(),
                9..=16 => address.cast::<u16>().read().into(),
                17..=32 => address.cast::<u32>().read().into(),
                33..=64 => address.cast::<u64>().read(),
                _ => panic!("a port of more than 64 bits is read with `bytes`"),
            }
        }
    }

    /// Drives a port of up to 64 bits. Bits beyond its width are dropped.
    #[inline]
    pub fn set(&mut self, port: Port, value: u64) {
        let Pin { address, width } = self.pins[port.index as usize];
        assert!(width <= 64, "a port of more than 64 bits is driven with `bytes_mut`");
        let value = value & (u64::MAX >> (64 - width));
        // SAFETY: as in `get`, and `&mut self` excludes every other access.
        unsafe {
            match width {
                ..=8 => address.write(value as u8),
                9..=16 => address.cast::<u16>().write(value as u16),
                17..=32 => address.cast::<u32>().write(value as u32),
                _ => address.cast::<u64>().write(value),
            }
        }
    }

    /// A port of any width, least significant byte first, in as many bytes as hold it.
    #[inline]
    pub fn bytes(&self, port: Port) -> &[u8] {
        let Pin { address, width } = self.pins[port.index as usize];
        // SAFETY: the port's storage is at least this long, and changes only through `&mut self`.
        unsafe { slice::from_raw_parts(address, width.div_ceil(8)) }
    }

    /// Like `bytes`, to drive a port that is a whole number of bytes wide.
    #[inline]
    pub fn bytes_mut(&mut self, port: Port) -> &mut [u8] {
        let Pin { address, width } = self.pins[port.index as usize];
        // Generated code trusts the bits above a port's width to be zero, even when it indexes an array.
        assert!(width.is_multiple_of(8), "a port that is not a whole number of bytes is driven with `set`");
        // SAFETY: as in `bytes`, and `&mut self` excludes every other access.
        unsafe { slice::from_raw_parts_mut(address, width / 8) }
    }

    /// Evaluates with `clk_i` low, then high. Once stopped, the simulation stays stopped.
    ///
    /// Assertions are off while an input `rst_ni` is low, because the state is still random.
    #[inline]
    pub fn cycle(&mut self) -> Result<(), RtlStopped> {
        // SAFETY: the handle is live, and the shim lets no exception out.
        let reason = unsafe { (self.library.calls.cycle)(self.handle) };
        if reason.is_null() {
            return Ok(());
        }
        // SAFETY: a reason is a C string that the simulation owns.
        Err(RtlStopped { message: unsafe { CStr::from_ptr(reason) }.to_string_lossy().into_owned() })
    }

    /// Dumps every signal from now until the drop. Cycle N starts at 4N ns, and its clock rises 2 ns later.
    pub fn start_waves(&mut self, path: &Path) -> Result<(), Error> {
        if self.library.waves != Some(WaveFormat::of(path)?) {
            return Err(Error::WavesNotBuilt { path: path.to_owned() });
        }
        // Verilator does not say why it cannot open a file.
        fs::File::create(path).at(path)?;
        let name = CString::new(path.as_os_str().as_bytes()).map_err(io::Error::from).at(path)?;
        // SAFETY: the handle is live, and the name outlives the call.
        unsafe { (self.library.calls.start_waves)(self.handle, name.as_ptr()) };
        Ok(())
    }
}

impl Drop for Sim {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and is not used again.
        unsafe { (self.library.calls.destroy)(self.handle) }
    }
}
