//! Holds the latest cycles back, so that a frame can be labelled once it has ended, and so that a file with a limit
//! can spend its room on the cycles nearest the end.

use crate::output::Output;
use crate::signals::Signals;
use crate::{Declarations, Error, Format, Label, Value, Waves};
use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// Without a limit: longer than any frame takes.
const HELD_CYCLES: usize = 2048;
/// After the last. GTKWave opens at a saved time only if a whole window of the file follows it.
const MARGIN_CYCLES: u64 = 40;
/// Says which of the design's signals a cycle has.
const DETAIL: Label = Label { group: "waves", name: "detail", bits: None };
/// What a change takes in a VCD beside its value.
const LINE_BYTES: usize = 4;

type Shared = Mutex<Option<Writer>>;

static OPEN: Mutex<Vec<Weak<Shared>>> = Mutex::new(Vec::new());

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Completes every open file, from any thread, for a process that is about to exit.
pub fn finish_all() {
    // Held throughout, so that a file which is being created is waited for.
    let open = lock(&OPEN);
    open.iter().filter_map(Weak::upgrade).for_each(|file| drop(lock(&file).take().map(Writer::finish)));
}

/// Dropping it completes the file too, but hides an error.
pub struct WaveFile {
    path: PathBuf,
    writer: Arc<Shared>,
}

impl WaveFile {
    /// Replaces any file at `waves.path`.
    pub fn create(waves: &Waves, design: &Declarations, labels: &[Label]) -> Result<Self, Error> {
        let format = Format::of(&waves.path)?;
        let signals = Signals::new(waves, design, &[labels, &[DETAIL]].concat())?;
        let mut open = lock(&OPEN);
        let start = waves.cycles.first().map_or(0, |cycles| cycles.start.saturating_mul(design.period));
        let output = File::create(&waves.path).and_then(|file| Output::start(file, format, &signals, start));
        // The header, and the first value of every signal, take their part.
        let fixed = || design.header.len() * 3 / 2 + signals.all.iter().map(|it| it.bits as usize).sum::<usize>();
        let room = waves.most_bytes.map(|bytes| bytes.saturating_sub(fixed()));
        let writer = Arc::new(Mutex::new(Some(Writer {
            output: output.map_err(Error::at(&waves.path))?,
            period: design.period,
            labels: (0..labels.len()).map(|label| ((0, label), Value::Idle)).collect(),
            detail: labels.len(),
            held: VecDeque::new(),
            held_bytes: 0,
            most_held: room.map(|room| room / 3 * 2),
            room_for_pins: room.map_or(0, |room| room / 3),
            unwritten: BTreeMap::new(),
            next_cycle: None,
            signals,
        })));
        open.retain(|file| file.strong_count() > 0);
        open.push(Arc::downgrade(&writer));
        Ok(Self { path: waves.path.clone(), writer })
    }

    /// Takes Verilator's text for one cycle. Cycles rise, and may skip.
    pub fn append(&self, cycle: u64, dump: &[u8]) -> Result<(), Error> {
        lock(&self.writer).as_mut().map_or(Ok(()), |writer| writer.append(cycle, dump)).map_err(Error::at(&self.path))
    }

    /// Gives labels, named by their place, their values during `cycles`.
    pub fn show(&self, cycles: Range<u64>, values: impl IntoIterator<Item = (usize, Value)>) {
        let Some(writer) = &mut *lock(&self.writer) else { return };
        for (label, value) in values {
            writer.labels.insert((cycles.start, label), value);
            writer.labels.entry((cycles.end, label)).or_insert(Value::Idle);
        }
    }

    pub fn finish(&self) -> Result<(), Error> {
        lock(&self.writer).take().map_or(Ok(()), Writer::finish).map_err(Error::at(&self.path))
    }
}

impl Drop for WaveFile {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}

#[derive(Default)]
struct Cycle {
    number: u64,
    /// Each change's signal, and the end of its value.
    changes: Vec<(u32, u32)>,
    /// How many come before the clock rises.
    before_edge: usize,
    values: Vec<u8>,
}

impl Cycle {
    fn bytes(&self) -> usize {
        self.values.len() + LINE_BYTES * self.changes.len() + 128
    }

    fn changes(&self) -> impl Iterator<Item = (usize, &[u8])> {
        self.changes.iter().scan(0, |start, &(signal, end)| {
            Some((signal as usize, &self.values[std::mem::replace(start, end as usize)..end as usize]))
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Detail {
    All,
    Pins,
}

struct Writer {
    output: Output,
    signals: Signals,
    period: u64,
    /// Changes to come, by cycle and label.
    labels: BTreeMap<(u64, usize), Value>,
    detail: usize,
    held: VecDeque<Cycle>,
    held_bytes: usize,
    most_held: Option<usize>,
    room_for_pins: usize,
    /// The latest value of each signal that has changes left out.
    unwritten: BTreeMap<usize, Vec<u8>>,
    /// The one after the latest written, and the detail of that.
    next_cycle: Option<(u64, Detail)>,
}

impl Writer {
    fn append(&mut self, number: u64, dump: &[u8]) -> io::Result<()> {
        let mut cycle = Cycle { number, before_edge: usize::MAX, ..Cycle::default() };
        for line in
            memchr::memchr_iter(b'\n', dump).scan(0, |start, end| Some(&dump[std::mem::replace(start, end + 1)..end]))
        {
            let (value, code) = match line {
                [] => continue,
                [b'#', time @ ..] => {
                    if time != (number * self.period).to_string().as_bytes() {
                        cycle.before_edge = cycle.changes.len();
                    }
                    continue;
                }
                _ => line
                    .iter()
                    .rposition(|&byte| byte == b' ')
                    .map_or(line.split_at(1), |at| (&line[..at], &line[at + 1..])),
            };
            let Some(signal) = self.signals.place(code) else { continue };
            // A vector is extended with zeros.
            let zeros = if value[0] == b'b' {
                value[1..value.len() - 1].iter().take_while(|&&bit| bit == b'0').count()
            } else {
                0
            };
            cycle.values.push(value[0]);
            cycle.values.extend(&value[1 + zeros..]);
            cycle.changes.push((signal as u32, cycle.values.len() as u32));
        }
        self.held_bytes += cycle.bytes();
        self.held.push_back(cycle);
        while self.held.len() > 1 && self.most_held.map_or(self.held.len() > HELD_CYCLES, |most| self.held_bytes > most)
        {
            let oldest = self.held.pop_front().expect("there are two");
            self.held_bytes -= oldest.bytes();
            match (self.most_held, self.room_for_pins) {
                (None, _) => self.write(&oldest, Detail::All)?,
                (_, 0) => oldest.changes().for_each(|(signal, value)| self.leave_out(signal, value)),
                _ => self.write(&oldest, Detail::Pins)?,
            }
        }
        Ok(())
    }

    fn leave_out(&mut self, signal: usize, value: &[u8]) {
        value.clone_into(self.unwritten.entry(signal).or_default());
    }

    fn write(&mut self, cycle: &Cycle, detail: Detail) -> io::Result<()> {
        let last = self.next_cycle.replace((cycle.number + 1, detail));
        if let Some((gap, _)) = last.filter(|&(next, _)| next != cycle.number) {
            self.output.time(gap * self.period)?;
            self.change(self.detail, b"snone")?;
        }
        self.begin(cycle.number)?;
        if last != Some((cycle.number, detail)) {
            self.change(self.detail, if detail == Detail::All { b"sall" } else { b"sports" })?;
        }
        if detail == Detail::All {
            std::mem::take(&mut self.unwritten).iter().try_for_each(|(&signal, value)| self.change(signal, value))?;
        }
        for (at, (signal, value)) in cycle.changes().enumerate() {
            if at == cycle.before_edge {
                self.output.time(cycle.number * self.period + self.period / 2)?;
            }
            if detail == Detail::All || self.signals.all[signal].is_pin {
                self.change(signal, value)?;
            } else {
                self.leave_out(signal, value);
            }
        }
        Ok(())
    }

    #[inline]
    fn change(&mut self, signal: usize, value: &[u8]) -> io::Result<()> {
        self.room_for_pins = self.room_for_pins.saturating_sub(value.len() + 2 * LINE_BYTES);
        self.output.change(signal, value)
    }

    /// Writes the time of a cycle, and its labels.
    fn begin(&mut self, cycle: u64) -> io::Result<()> {
        self.output.time(cycle * self.period)?;
        let mut latest = BTreeMap::new();
        while let Some(entry) = self.labels.first_entry().filter(|entry| entry.key().0 <= cycle) {
            let ((_, label), value) = entry.remove_entry();
            latest.insert(label, value);
        }
        for (label, value) in latest {
            let signal = &self.signals.all[label];
            let text = match value {
                Value::Text(text) if !text.is_empty() => {
                    format!("s{}", text.replace(|it: char| !it.is_ascii_graphic(), "_"))
                }
                _ if signal.kind == vcd::VarType::String => "s-".to_owned(),
                Value::Number(number) if signal.bits > 1 => format!("b{:b}", number & u64::MAX >> (64 - signal.bits)),
                Value::Number(1..) => "1".to_owned(),
                _ => if signal.bits > 1 { "bz" } else { "0" }.to_owned(),
            };
            self.change(label, text.as_bytes())?;
        }
        Ok(())
    }

    fn finish(mut self) -> io::Result<()> {
        std::mem::take(&mut self.held).iter().try_for_each(|cycle| self.write(cycle, Detail::All))?;
        // A failure may be found after the last cycle.
        let end = self.next_cycle.map_or(0, |(next, _)| next);
        self.begin(end)?;
        self.change(self.detail, b"snone")?;
        self.output.time((end + MARGIN_CYCLES) * self.period)?;
        self.output.finish()
    }
}
