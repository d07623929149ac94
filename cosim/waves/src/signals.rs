//! The tree of signals that a file declares.

use crate::{Error, Label, PROTOCOL, Waves};
use rustc_hash::FxHashMap;
use std::io;
use vcd::{IdCode, Scope, ScopeItem, ScopeType, Var, VarType};

/// What a simulation can dump.
pub struct Declarations<'a> {
    /// The header of Verilator's VCD.
    pub header: &'a str,
    pub top: &'a str,
    /// The ports to keep when there is no room for more.
    pub pins: Vec<&'a str>,
    /// The length of a cycle, in the header's unit of time.
    pub period: u64,
}

pub(crate) struct Signal {
    pub code: IdCode,
    pub kind: VarType,
    pub bits: u32,
    pub is_pin: bool,
}

pub(crate) struct Signals {
    pub scopes: [Scope; 2],
    /// The labels come first. Each signal's code is its place here.
    pub all: Vec<Signal>,
    /// From Verilator's codes.
    places: FxHashMap<Box<[u8]>, usize>,
}

pub(crate) fn parse_header(text: impl io::BufRead) -> io::Result<Vec<ScopeItem>> {
    Ok(vcd::Parser::new(text).parse_header()?.items)
}

pub(crate) fn subscopes(items: &[ScopeItem]) -> impl Iterator<Item = &Scope> {
    items.iter().filter_map(|item| if let ScopeItem::Scope(scope) = item { Some(scope) } else { None })
}

/// Verilator's versions put it at different depths.
fn find_top<'a>(items: &'a [ScopeItem], top: &str) -> Option<&'a Scope> {
    subscopes(items)
        .find(|scope| scope.identifier == top)
        .or_else(|| subscopes(items).find_map(|it| find_top(&it.items, top)))
}

fn paths(scope: &Scope, prefix: &str, found: &mut Vec<String>) {
    let path = format!("{prefix}{}", scope.identifier);
    subscopes(&scope.items).for_each(|inner| paths(inner, &format!("{path}."), found));
    found.push(path);
}

/// The whole path of each scope asked for.
fn resolve(top: &Scope, wanted: &[String]) -> Result<Vec<String>, Error> {
    let mut known = Vec::new();
    paths(top, "", &mut known);
    let resolve = |name: &String| {
        let spellings = [name.clone(), format!("{}.{name}", top.identifier)];
        spellings.iter().find(|path| known.contains(path)).cloned().ok_or_else(|| {
            let distance = |path: &&String| spellings.iter().map(|it| strsim::damerau_levenshtein(path, it)).min();
            Error::Scope { name: name.clone(), nearest: known.iter().min_by_key(distance).cloned().unwrap_or_default() }
        })
    };
    if wanted.is_empty() { Ok(vec![top.identifier.clone()]) } else { wanted.iter().map(resolve).collect() }
}

impl Signals {
    pub fn new(waves: &Waves, design: &Declarations, labels: &[Label]) -> Result<Self, Error> {
        // Verilator 5.006 writes kinds of scope that VCD does not have.
        let kinds = ["$scope struct", "$scope union", "$scope interface"];
        let header = kinds.iter().fold(design.header.to_owned(), |text, kind| text.replace(kind, "$scope module"));
        let items = parse_header(header.as_bytes()).map_err(Error::at(&waves.path))?;
        let empty = Scope::new(ScopeType::Module, design.top.to_owned());
        let top = find_top(&items, design.top).unwrap_or(&empty);

        let mut signals = Self { scopes: Default::default(), all: Vec::new(), places: FxHashMap::default() };
        let protocol = signals.declare(labels);
        let kept = signals.keep(top, design.top, &resolve(top, &waves.scopes)?);
        for pin in design.pins.iter().filter_map(|name| top.find_var(name)) {
            if let Some(place) = signals.place(pin.code.to_string().as_bytes()) {
                signals.all[place].is_pin = true;
            }
        }
        Ok(Self { scopes: [protocol, kept], ..signals })
    }

    #[inline]
    pub fn place(&self, verilator_code: &[u8]) -> Option<usize> {
        self.places.get(verilator_code).copied()
    }

    fn add(&mut self, kind: VarType, bits: u32) -> usize {
        self.all.push(Signal { code: IdCode::from(self.all.len() as u64), kind, bits, is_pin: false });
        self.all.len() - 1
    }

    fn declare(&mut self, labels: &[Label]) -> Scope {
        let mut protocol = Scope::new(ScopeType::Module, PROTOCOL.to_owned());
        for group in labels.chunk_by(|one, other| one.group == other.group) {
            let mut scope = Scope::new(ScopeType::Module, group[0].group.to_owned());
            for label in group {
                let (kind, bits) = label.bits.map_or((VarType::String, 1), |bits| (VarType::Wire, bits));
                let (place, range) = (self.add(kind, bits), vcd::ReferenceIndex::Range(bits as i32 - 1, 0));
                let index = (bits > 1).then_some(range);
                scope.items.push(ScopeItem::Var(Var::new(kind, bits, self.all[place].code, label.name.into(), index)));
            }
            protocol.items.push(ScopeItem::Scope(scope));
        }
        protocol
    }

    /// A copy of the part of `scope` that is wanted, with codes of our own.
    fn keep(&mut self, scope: &Scope, path: &str, wanted: &[String]) -> Scope {
        let within =
            |inner: &str, outer: &str| inner.strip_prefix(outer).is_some_and(|it| it.is_empty() || it.starts_with('.'));
        let mut kept = Scope::new(scope.scope_type, scope.identifier.clone());
        for item in &scope.items {
            match item {
                ScopeItem::Scope(inner) => {
                    let path = format!("{path}.{}", inner.identifier);
                    if wanted.iter().any(|wanted| within(&path, wanted) || within(wanted, &path)) {
                        kept.items.push(ScopeItem::Scope(self.keep(inner, &path, wanted)));
                    }
                }
                ScopeItem::Var(var) if wanted.iter().any(|wanted| within(path, wanted)) => {
                    let (code, mut var) = (var.code.to_string(), var.clone());
                    let place = self.place(code.as_bytes()).unwrap_or_else(|| self.add(var.var_type, var.size));
                    self.places.insert(code.as_bytes().into(), place);
                    var.code = self.all[place].code;
                    kept.items.push(ScopeItem::Var(var));
                }
                _ => {}
            }
        }
        kept
    }
}
