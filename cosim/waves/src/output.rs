//! The two file formats.

use crate::Format;
use crate::signals::Signals;
use fst_writer::{
    FstBodyWriter, FstFileType, FstHeaderWriter, FstInfo, FstScopeType, FstSignalId, FstSignalType, FstVarDirection,
    FstVarType,
};
use rustc_hash::FxHashMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use vcd::{IdCode, Scope, ScopeItem, TimescaleUnit, VarType};

/// FST gets text as ASCII in a vector, since its writer has no strings.
const TEXT_BYTES: usize = 32;
const FST_BLOCK_BYTES: usize = 32 << 20;
const WRITER: &str = concat!("roce-cosim ", env!("CARGO_PKG_VERSION"));

type Stream = BufWriter<File>;

pub(crate) enum Output {
    /// With what follows each signal's value on its line.
    Vcd(Stream, Vec<Vec<u8>>),
    Fst(Box<FstBodyWriter<Stream>>, Vec<FstSignalId>),
}

fn declare(
    header: &mut FstHeaderWriter<Stream>,
    scope: &Scope,
    ids: &mut FxHashMap<IdCode, FstSignalId>,
) -> Result<(), fst_writer::FstWriteError> {
    header.scope(&scope.identifier, "", FstScopeType::Module)?;
    for item in &scope.items {
        match item {
            ScopeItem::Scope(inner) => declare(header, inner, ids)?,
            ScopeItem::Var(var) => {
                let (signal, kind) = match var.var_type {
                    VarType::Real => (FstSignalType::real(), FstVarType::Real),
                    VarType::String => (FstSignalType::bit_vec(8 * TEXT_BYTES as u32), FstVarType::Wire),
                    _ => (FstSignalType::bit_vec(var.size), FstVarType::Wire),
                };
                let name = var.index.map_or(var.reference.clone(), |index| format!("{} {index}", var.reference));
                let alias = ids.get(&var.code).copied();
                ids.insert(var.code, header.var(name, signal, kind, FstVarDirection::Implicit, alias)?);
            }
            _ => {}
        }
    }
    header.up_scope()
}

impl Output {
    pub fn start(file: File, format: Format, signals: &Signals, start_time: u64) -> io::Result<Self> {
        let mut stream = BufWriter::with_capacity(1 << 16, file);
        if format == Format::Fst {
            let (version, date) = (WRITER.to_owned(), String::new());
            let info = FstInfo { start_time, timescale_exponent: -9, version, date, file_type: FstFileType::Verilog };
            let mut ids = FxHashMap::default();
            let body = FstHeaderWriter::new(stream, &info).and_then(|mut header| {
                signals.scopes.iter().try_for_each(|scope| declare(&mut header, scope, &mut ids))?;
                header.finish()
            });
            let body = Box::new(body.map_err(io::Error::other)?);
            return Ok(Self::Fst(body, signals.all.iter().map(|signal| ids[&signal.code]).collect()));
        }
        let mut header = vcd::Writer::new(&mut stream);
        header.version(WRITER)?;
        header.timescale(1, TimescaleUnit::NS)?;
        signals.scopes.iter().try_for_each(|scope| header.scope(scope))?;
        header.enddefinitions()?;
        stream.flush()?;
        Ok(Self::Vcd(stream, signals.all.iter().map(|signal| format!(" {}\n", signal.code).into_bytes()).collect()))
    }

    pub fn time(&mut self, time: u64) -> io::Result<()> {
        match self {
            Self::Vcd(stream, _) => writeln!(stream, "#{time}"),
            Self::Fst(body, _) => {
                let flushed = if body.size() > FST_BLOCK_BYTES { body.flush() } else { Ok(()) };
                flushed.and_then(|()| body.time_change(time)).map_err(io::Error::other)
            }
        }
    }

    /// `value` is as VCD has it: one bit, or `b`, `r` or `s` and then bits, a number or text.
    #[inline]
    pub fn change(&mut self, signal: usize, value: &[u8]) -> io::Result<()> {
        let (body, id) = match self {
            Self::Vcd(stream, endings) => {
                stream.write_all(value)?;
                return stream.write_all(&endings[signal][usize::from(value.len() == 1)..]);
            }
            Self::Fst(body, ids) => (body, ids[signal]),
        };
        let written = match value {
            [b'b', bits @ ..] => body.signal_change(id, bits),
            [b'r', number @ ..] => {
                body.signal_change(id, &String::from_utf8_lossy(number).parse().unwrap_or(f64::NAN).to_le_bytes())
            }
            [b's', text @ ..] => {
                let padded = text.iter().chain(std::iter::repeat(&b' ')).take(TEXT_BYTES);
                body.signal_change(id, padded.map(|letter| format!("{letter:08b}")).collect::<String>().as_bytes())
            }
            bit => body.signal_change(id, bit),
        };
        written.map_err(io::Error::other)
    }

    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::Vcd(mut stream, _) => stream.flush(),
            Self::Fst(body, _) => body.finish().map_err(io::Error::other)?.flush(),
        }
    }
}
