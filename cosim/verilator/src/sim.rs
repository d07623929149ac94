//! One running copy of a design: its pins and its clock.

use crate::error::{Error, RtlStopped};
use crate::library::Loaded;
use crate::tape::Recorder;
use crate::{Declaration, Record, Wiring};
use std::cell::Cell;
use std::ffi::{CStr, CString, c_void};
use std::sync::Arc;
use std::{ptr, slice};

/// Cycle N starts at N times this, and its clock rises half-way through.
pub const CYCLE_NS: u64 = 4;

const _: () = assert!(cfg!(target_endian = "little"), "ports are read as little-endian bytes");

/// A port of the top module, valid for every `Sim` of the library that it came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Port {
    index: u32,
    width: u32,
    is_input: bool,
}

impl Port {
    /// The width in bits.
    #[inline]
    pub fn width(self) -> usize {
        self.width as usize
    }

    pub fn is_input(self) -> bool {
        self.is_input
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
    wiring: Arc<Wiring>,
    /// Where the pins of stand-ins point.
    _stand_ins: Vec<Vec<Cell<u64>>>,
    clocks: Vec<Port>,
    /// Each with the level that asserts it.
    resets: Vec<(Port, bool)>,
    time_ns: u64,
    is_declared: bool,
    dump: Option<Vec<u8>>,
    pub(crate) recorder: Option<Box<Recorder>>,
}

impl Sim {
    pub(crate) fn new(library: Arc<Loaded>, wiring: Arc<Wiring>, seed: u64, plusargs: &[CString]) -> Self {
        // Verilator takes a positive `int`, and reads zero as "pick one yourself".
        let seed = ((seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 33) as i32).max(1);
        let mut addresses = vec![ptr::null_mut(); library.ports.len()];
        let plusargs: Vec<_> = plusargs.iter().map(|plusarg| plusarg.as_ptr()).collect();
        // SAFETY: `create` copies the plusargs, and `addresses` has the one slot per port that it fills.
        let handle =
            unsafe { (library.calls.create)(seed, plusargs.len() as i32, plusargs.as_ptr(), addresses.as_mut_ptr()) };
        let widths = library.ports.iter().map(|port| port.width);
        let mut pins = Vec::from_iter(addresses.into_iter().zip(widths).map(|(address, width)| Pin { address, width }));
        let storage = Vec::from_iter(wiring.stand_ins.values().map(|stand_in| {
            let words = vec![Cell::new(0); stand_in.width.div_ceil(64)];
            words[0].set(stand_in.value);
            pins.push(Pin { address: words.as_ptr().cast_mut().cast(), width: stand_in.width });
            words
        }));
        let (clocks, resets, dump, recorder) = Default::default();
        let mut sim = Self {
            handle,
            pins: pins.into(),
            library,
            wiring: Arc::clone(&wiring),
            _stand_ins: storage,
            clocks,
            resets,
            time_ns: 0,
            is_declared: false,
            dump,
            recorder,
        };
        if wiring.clocks.is_empty() {
            (sim.clocks, sim.resets) =
                (Vec::from_iter(sim.find("clk_i")), Vec::from_iter(sim.find("rst_ni").zip(Some(false))));
        } else {
            sim.clocks = wiring.clocks.iter().filter_map(|name| sim.own_port(name).ok()).collect();
            sim.resets = wiring.resets.iter().filter_map(|(name, on)| sim.own_port(name).ok().zip(Some(*on))).collect();
        }
        for (name, value) in &wiring.ties {
            sim.own_port(name).into_iter().for_each(|port| sim.set_bytes(port, value));
        }
        sim
    }

    pub fn top(&self) -> &str {
        &self.library.top
    }

    pub fn ports(&self) -> impl Iterator<Item = (&str, Port)> {
        let ports = self.library.ports.iter().zip(0..);
        ports.map(|(&Declaration { ref name, width, is_input }, index)| {
            (&**name, Port { index, width: width as u32, is_input })
        })
    }

    pub fn find(&self, name: &str) -> Option<Port> {
        self.port(name).ok()
    }

    /// By the bench's name for it, if the design has `Wiring`.
    pub fn port(&self, name: &str) -> Result<Port, Error> {
        match self.wiring.stand_ins.iter().zip(self.library.ports.len()..).find(|((known, _), _)| *known == name) {
            Some(((_, it), index)) => Ok(Port { index: index as u32, width: it.width as u32, is_input: true }),
            None => self.own_port(self.wiring.aliases.get(name).map_or(name, String::as_str)),
        }
    }

    /// By the design's name for it.
    pub fn own_port(&self, name: &str) -> Result<Port, Error> {
        self.ports().find_map(|(known, port)| (known == name).then_some(port)).ok_or_else(|| {
            let nearest = self.ports().min_by_key(|(known, _)| strsim::damerau_levenshtein(known, name));
            Error::UnknownPort { name: name.to_owned(), nearest: nearest.map_or("none", |(known, _)| known).to_owned() }
        })
    }

    pub fn is_stand_in(&self, port: Port) -> bool {
        port.index as usize >= self.library.ports.len()
    }

    #[inline]
    pub fn set_reset(&mut self, is_asserted: bool) {
        for at in 0..self.resets.len() {
            let (reset, level) = self.resets[at];
            self.set_level(reset, level == is_asserted);
        }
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

    /// Reads a port of one bit.
    #[inline]
    pub fn is_high(&self, port: Port) -> bool {
        // SAFETY: the port lives as long as `self`, and has a byte at least.
        unsafe { self.pins[port.index as usize].address.read() != 0 }
    }

    /// Drives a port of one bit.
    #[inline]
    pub fn set_level(&mut self, port: Port, is_high: bool) {
        // SAFETY: as in `is_high`, and `&mut self` excludes every other access.
        unsafe { self.pins[port.index as usize].address.write(is_high.into()) }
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
        assert!(width.is_multiple_of(8), "a port that is not a whole number of bytes is driven with `set_bytes`");
        // SAFETY: as in `bytes`, and `&mut self` excludes every other access.
        unsafe { slice::from_raw_parts_mut(address, width / 8) }
    }

    /// Drives a port of any width with as many of these bytes as it holds, and with zeros beyond them.
    #[inline]
    pub fn set_bytes(&mut self, port: Port, value: &[u8]) {
        let Pin { address, width } = self.pins[port.index as usize];
        // SAFETY: as in `bytes_mut`. The bits above its width are cleared below.
        let pins = unsafe { slice::from_raw_parts_mut(address, width.div_ceil(8)) };
        let (given, rest) = pins.split_at_mut(value.len().min(width.div_ceil(8)));
        given.copy_from_slice(&value[..given.len()]);
        if !rest.is_empty() {
            rest.fill(0);
        }
        if !width.is_multiple_of(8) {
            pins[width / 8] &= (1 << (width % 8)) - 1;
        }
    }

    /// Those made since the last call.
    pub fn take_records(&mut self) -> &[Record] {
        let mut count = 0;
        // SAFETY: the handle is live, and the records last until the next call, which `&mut self` holds off.
        unsafe {
            let first = (self.library.calls.take_records)(self.handle, &raw mut count);
            if count == 0 { &[] } else { slice::from_raw_parts(first, count) }
        }
    }

    /// Evaluates with the clocks low, then high. Once stopped, the simulation stays stopped.
    #[inline]
    pub fn cycle(&mut self) -> Result<(), RtlStopped> {
        if let Some(mut recorder) = self.recorder.take() {
            recorder.add_cycle(self);
            self.recorder = Some(recorder);
        }
        self.half_cycle(false)?;
        self.half_cycle(true)
    }

    #[inline]
    fn half_cycle(&mut self, level: bool) -> Result<(), RtlStopped> {
        self.set_clocks(level);
        self.evaluate(CYCLE_NS / 2)
    }

    #[inline]
    pub fn set_clocks(&mut self, level: bool) {
        for at in 0..self.clocks.len() {
            self.set_level(self.clocks[at], level);
        }
    }

    /// Evaluates with the pins as they are, and then lets time pass.
    ///
    /// Assertions are off while a reset is asserted, because the state is still random.
    #[inline]
    pub fn evaluate(&mut self, then_ns: u64) -> Result<(), RtlStopped> {
        let asserting = self.resets.iter().all(|&(reset, level)| self.is_high(reset) != level);
        // SAFETY: the handle is live, and the shim lets no exception out.
        let reason = unsafe { (self.library.calls.eval)(self.handle, self.time_ns, asserting) };
        self.time_ns += then_ns;
        if let Some(dump) = &mut self.dump {
            // SAFETY: dumping starts only after the declarations, so the design has tracing and gives a C string.
            dump.extend(unsafe { CStr::from_ptr((self.library.calls.dump)(self.handle, false)) }.to_bytes());
        }
        if reason.is_null() {
            return Ok(());
        }
        // SAFETY: a reason is a C string that the simulation owns.
        Err(RtlStopped { message: unsafe { CStr::from_ptr(reason) }.to_string_lossy().into_owned() })
    }

    /// The header of a VCD of every signal. It must be asked for once, before dumping.
    pub fn declarations(&mut self) -> Result<String, Error> {
        // SAFETY: the handle is live.
        let text = unsafe { (self.library.calls.dump)(self.handle, true) };
        if text.is_null() {
            return Err(Error::WavesNotBuilt);
        }
        self.is_declared = true;
        // SAFETY: it is a C string that the simulation owns.
        Ok(unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
    }

    /// Collects the changes of each evaluation as VCD text, until `take_dump`. The first holds every signal, and a
    /// later one all that has changed since the last.
    pub fn start_dump(&mut self) {
        self.dump = self.is_declared.then(Vec::new);
    }

    pub fn take_dump(&mut self) -> Option<Vec<u8>> {
        self.dump.take()
    }
}

impl Drop for Sim {
    fn drop(&mut self) {
        self.recorder.take().into_iter().for_each(|recorder| recorder.finish(self));
        // SAFETY: the handle is live, and is not used again.
        unsafe { (self.library.calls.destroy)(self.handle) }
    }
}
