//! Finds our buses among a design's ports.

use super::buses::{Absent, Bus, SIDEBANDS, Signal, Width, plain};
use super::{Dut, Kind, Level, PauseKind, Polarity, nearest};
use roce_input::{Checked, Invalid, Table};
use roce_verilator::{Declaration, StandIn, Wiring};
use std::collections::BTreeSet;

const WIDEST: usize = 1024;

fn invalid(key: &str, cause: String) -> Invalid {
    Table(String::new()).invalid(key, cause)
}

/// The port that the file's `key` names.
pub(super) fn named<'a>(ports: &'a [Declaration], key: &str, name: &str) -> Result<&'a Declaration, Invalid> {
    ports.iter().find(|port| port.name == name).ok_or_else(|| {
        let nearest = nearest(name, ports.iter().map(|port| &*port.name));
        invalid(key, format!("names `{name}`, which is no port of the top module; the nearest is `{nearest}`"))
    })
}

/// Checks that a port can be given a value.
pub(super) fn driven(ports: &[Declaration], key: &str, name: &str, Level(value): Level) -> Checked {
    let Declaration { width, is_input, .. } = *named(ports, key, name)?;
    let table = Table(String::new());
    table.require(is_input, key, format!("drives `{name}`, which is an output"))?;
    let fits = value.checked_shr(width as u32).unwrap_or(0) == 0;
    table.require(fits, key, format!("gives {value:#x} to `{name}`, which has {width} bits"))
}

struct Finder<'a> {
    dut: &'a Dut,
    ports: &'a [Declaration],
    wiring: Wiring,
    connected: BTreeSet<&'a str>,
}

impl<'a> Finder<'a> {
    fn prefix(&self, bus: &Bus) -> Option<&'a str> {
        self.dut.buses.get(bus.name).map(String::as_str).or((self.dut.kind == Kind::RoceNic).then_some(bus.name))
    }

    /// The key that answers for a signal, and its port if there is one.
    fn port_of(&self, bus: &Bus, signal: &Signal) -> Result<(String, Option<&'a Declaration>), Invalid> {
        if let Some(name) = self.dut.ports.get(&bus.key(signal)) {
            let key = format!("ports.{}", bus.key(signal));
            return Ok((key.clone(), Some(named(self.ports, &key, name)?)));
        }
        let short = signal.name.strip_prefix('t').unwrap_or(signal.name);
        let find = |prefix, ending| {
            let wanted = plain(&format!("{prefix}_{ending}"));
            self.ports.iter().find(|port| port.is_input == signal.is_input && plain(&port.name) == wanted)
        };
        Ok((format!("buses.{}", bus.name), self.prefix(bus).and_then(|it| find(it, signal.name).or(find(it, short)))))
    }

    fn sidebands(&self, bus: &Bus) -> impl Iterator<Item = (&'a Declaration, bool)> + use<'a> {
        let (ports, prefix) = (self.ports, self.prefix(bus));
        SIDEBANDS.into_iter().filter_map(move |(ending, is_high)| {
            let wanted = plain(&format!("{}_{ending}", prefix?));
            ports.iter().find(|port| port.is_input && plain(&port.name) == wanted).zip(Some(is_high))
        })
    }

    fn missing(&self, bus: &Bus, signal: &Signal) -> Invalid {
        let sought = format!("{}_{}", self.prefix(bus).unwrap_or(bus.name).trim_end_matches('_'), signal.name);
        let alike = self.ports.iter().filter(|port| port.is_input == signal.is_input).map(|port| &*port.name);
        let (direction, nearest) = (if signal.is_input { "input" } else { "output" }, nearest(&sought, alike));
        let cause = format!(
            "finds no {direction} like `{sought}`; the nearest is `{nearest}`, and `ports.{}` can name any",
            bus.key(signal)
        );
        invalid(&format!("buses.{}", bus.name), cause)
    }

    fn check(&self, key: &str, bus: &Bus, signal: &Signal, port: &Declaration, data_bits: usize) -> Checked {
        let fits = |port: &Declaration| match signal.width {
            Width::Exactly(bits) => port.width == bits,
            Width::UpTo(bits) => port.width <= bits,
            Width::Data if bus.name == "m_axi" => port.width.is_power_of_two() && (8..=WIDEST).contains(&port.width),
            Width::Data => port.width.is_multiple_of(8) && port.width <= WIDEST,
            Width::Lanes => port.width == data_bits / 8,
        };
        let suits = |port: &&Declaration| port.is_input == signal.is_input && fits(port);
        if suits(&port) {
            return Ok(());
        }
        let width = match signal.width {
            Width::Exactly(bits) => format!("width {bits}"),
            Width::UpTo(bits) => format!("a width of at most {bits}"),
            Width::Data => format!("8 to {WIDEST} bits: whole bytes, and on AXI4 a power of two"),
            Width::Lanes => format!("width {}, a bit for each byte of the data", data_bits / 8),
        };
        let [is, needed] = [port.is_input, signal.is_input].map(|is_input| if is_input { "input" } else { "output" });
        let nearest = nearest(&port.name, self.ports.iter().filter(suits).map(|port| &*port.name));
        let (name, has, ours) = (&port.name, port.width, bus.key(signal));
        let cause = format!(
            "finds `{name}`, an {is} of width {has}, but `{ours}` is an {needed} of {width}; the nearest such port is \
             `{nearest}`"
        );
        Err(invalid(key, cause))
    }

    /// Says whether the design has the group.
    fn connect(&mut self, bus: &Bus, group: &[Signal], is_wanted: bool) -> Result<bool, Invalid> {
        let found = group.iter().map(|signal| self.port_of(bus, signal)).collect::<Result<Vec<_>, _>>()?;
        let is_there = is_wanted && found.iter().any(|(_, port)| port.is_some());
        let mut data_bits = 8;
        for (signal, (key, port)) in group.iter().zip(found) {
            let ours = format!("{}_{}", bus.key(signal), if signal.is_input { 'i' } else { 'o' });
            if let Some(port) = port.filter(|_| is_there) {
                self.check(&key, bus, signal, port, data_bits)?;
                data_bits = if matches!(signal.width, Width::Data) { port.width } else { data_bits };
                self.wiring.aliases.insert(ours, port.name.clone());
                self.connected.insert(&port.name);
                continue;
            }
            let (width, value) = match (signal.width, signal.absent) {
                (Width::Lanes, _) if data_bits == 8 => (1, 1),
                (_, Absent::Refused) if is_there => return Err(self.missing(bus, signal)),
                (_, Absent::Refused) => (8, 0),
                (_, Absent::Reads(value)) => (8, value),
                (_, Absent::FullSize) => (8, (data_bits / 8).ilog2().into()),
            };
            self.wiring.stand_ins.insert(ours, StandIn { width, value });
        }
        Ok(is_there)
    }

    fn connect_bus(&mut self, bus: &Bus) -> Checked {
        let is_wanted = bus.name != "trace" || self.dut.trace;
        let is_needed = is_wanted && (bus.is_needed || self.dut.buses.contains_key(bus.name));
        let mut has_any = false;
        for group in &bus.groups {
            let is_there = self.connect(bus, group, is_wanted)?;
            if !is_there && is_needed && self.dut.kind == Kind::RoceNic {
                return Err(self.missing(bus, &group[0]));
            }
            has_any |= is_there;
        }
        if is_needed && !has_any {
            return Err(self.missing(bus, &bus.groups[0][0]));
        }
        for (port, is_high) in self.sidebands(bus) {
            if self.connected.insert(&port.name) {
                self.wiring.ties.push((port.name.clone(), vec![if is_high { 0xff } else { 0 }; port.width]));
            }
        }
        Ok(())
    }

    fn connect_single(&mut self, key: &str, name: &'a str, value: Level) -> Checked {
        self.connected.insert(name);
        driven(self.ports, key, name, value)
    }

    fn connect_singles(&mut self) -> Checked {
        let dut = self.dut;
        let clocks = dut.clocks.iter().map(|name| ("clocks".to_owned(), name));
        let others = dut.other_clocks.iter().enumerate().map(|(at, it)| (format!("other_clocks[{at}].port"), &it.port));
        for (key, name) in clocks.chain(others).chain(dut.resets.keys().map(|name| (format!("resets.{name}"), name))) {
            self.connect_single(&key, name, Level(1))?;
            let width = named(self.ports, &key, name)?.width;
            Table(String::new()).require(width == 1, &key, format!("names `{name}`, which has {width} bits, not 1"))?;
        }
        self.wiring.clocks.clone_from(&dut.clocks);
        self.wiring.resets = dut.resets.iter().map(|(name, level)| (name.clone(), *level == Polarity::High)).collect();
        for (ours, theirs) in [("clk_i", dut.clocks.first()), ("rst_ni", dut.resets.keys().next())] {
            self.wiring.aliases.extend(theirs.map(|theirs| (ours.to_owned(), theirs.clone())));
        }
        for (name, &value) in &dut.tie {
            let key = format!("tie.{name}");
            Table(String::new()).require(!self.connected.contains(&**name), &key, "is driven by the bench")?;
            self.connect_single(&key, name, value)?;
            self.wiring.ties.push((name.clone(), value.0.to_le_bytes().into()));
        }
        Ok(())
    }

    fn width(&self, ours: &str) -> Option<usize> {
        Some(named(self.ports, "", self.wiring.aliases.get(ours)?).ok()?.width)
    }

    fn check_whole(&mut self) -> Checked {
        let (root, features) = (Table(String::new()), &self.dut.features);
        if let Some(loose) = self.ports.iter().find(|port| port.is_input && !self.connected.contains(&*port.name)) {
            return Err(invalid("tie", format!("needs a value for the input `{}`, which nothing drives", loose.name)));
        }
        if self.dut.kind == Kind::Nic && self.width("rx_tdata_i").is_none() {
            let listens = !features.serves.is_empty() || features.resends || features.pause != PauseKind::None;
            root.require(!listens, "features", "has `serves`, `resends` or `pause`, so `buses.rx` is needed")?;
        }
        if self.dut.kind == Kind::RoceNic {
            let width = self.width("tx_tdata_o").unwrap_or(0);
            for ours in ["rx_tdata_i", "side_rx_tdata_o", "side_tx_tdata_i", "m_axi_rdata_i", "m_axi_wdata_o"] {
                let cause = format!("finds `{}`, but it must have the {width} bits of tx", self.wiring.aliases[ours]);
                root.require(self.width(ours) == Some(width), "buses", cause)?;
            }
            self.wiring.parameters.clone_from(&self.dut.assume);
            self.wiring.parameters.insert("DATA_WIDTH".to_owned(), width as u64);
        }
        Ok(())
    }
}

impl Dut {
    /// The ports that its buses would take, whatever is wrong with them.
    pub(super) fn ports_on_buses<'a>(&'a self, ports: &'a [Declaration]) -> Vec<&'a str> {
        let finder = Finder { dut: self, ports, wiring: Wiring::default(), connected: BTreeSet::new() };
        let mut taken = Vec::new();
        for bus in Bus::of(self.kind) {
            let signals = bus.groups.iter().flatten().filter_map(|signal| finder.port_of(&bus, signal).ok()?.1);
            taken.extend(signals.chain(finder.sidebands(&bus).map(|(port, _)| port)).map(|port| &*port.name));
        }
        taken
    }

    /// Connects a top module with these ports, or says which key of the file does not fit them.
    pub fn wiring(&self, ports: &[Declaration]) -> Result<Wiring, Invalid> {
        let buses = Bus::of(self.kind);
        let names = Vec::from_iter(buses.iter().map(|bus| bus.name));
        if let Some(name) = self.buses.keys().find(|name| !names.contains(&name.as_str())) {
            return Err(invalid(&format!("buses.{name}"), format!("is not one of this kind's: {}", names.join(", "))));
        }
        let keys = Vec::from_iter(buses.iter().flat_map(|bus| bus.groups.iter().flatten().map(|it| bus.key(it))));
        if let Some(key) = self.ports.keys().find(|key| !keys.contains(key)) {
            let nearest = nearest(key, keys.iter().map(String::as_str));
            return Err(invalid(&format!("ports.{key}"), format!("is no signal of ours; the nearest is `{nearest}`")));
        }
        let mut finder = Finder { dut: self, ports, wiring: Wiring::default(), connected: BTreeSet::new() };
        buses.iter().try_for_each(|bus| finder.connect_bus(bus))?;
        finder.connect_singles()?;
        finder.check_whole()?;
        for (table, step) in Table("script.".into()).list("steps", &self.script.steps) {
            step.check(&table, ports, |ours| finder.wiring.aliases.contains_key(ours))?;
        }
        Ok(finder.wiring)
    }
}
