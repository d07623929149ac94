//! A GTKWave save file and a Surfer command file that open a VCD on one moment.

use crate::Error;
use crate::signals::{parse_header, subscopes};
use std::fs::{self, File};
use std::io::BufReader;
use std::path::Path;
use vcd::{ScopeItem, Var};

const MOST_IN_A_GROUP: usize = 96;
/// Either side of the moment, in the file's unit of time.
const SHOWN_BEFORE: u64 = 36;
const SHOWN_AFTER: u64 = 20;

/// Signals and structs of one scope, in the order of their declarations.
pub struct Group {
    pub title: String,
    /// A dotted path. A group whose scope the file lacks is left out.
    pub scope: String,
    pub wants: Box<dyn Fn(&str) -> bool>,
}

pub struct View {
    pub time: u64,
    pub groups: Vec<Group>,
}

fn members<'a>(items: &'a [ScopeItem], path: &str, wants: &dyn Fn(&str) -> bool, found: &mut Vec<(String, &'a Var)>) {
    for item in items {
        match item {
            ScopeItem::Var(var) if wants(&var.reference) => found.push((format!("{path}.{}", var.reference), var)),
            ScopeItem::Scope(inner) if wants(&inner.identifier) => {
                members(&inner.items, &format!("{path}.{}", inner.identifier), &|_| true, found);
            }
            _ => {}
        }
    }
}

impl View {
    /// Writes `.gtkw` and `.sucl` files beside `vcd`. They name it without a folder, so that all may move together.
    pub fn write_beside(&self, vcd: &Path) -> Result<(), Error> {
        let top = File::open(vcd).and_then(|file| parse_header(BufReader::new(file))).map_err(Error::at(vcd))?;
        let (time, start, name) =
            (self.time, self.time.saturating_sub(SHOWN_BEFORE), vcd.file_name().unwrap_or_default());
        let (name, save) = (name.display(), Path::new(name).with_extension("gtkw"));
        let mut gtkwave = format!(
            "[dumpfile] \"{name}\"\n[savefile] \"{}\"\n[timestart] {start}\n[size] 1600 950\n\
             *-3.6 {time}{}\n[sst_width] 200\n[signals_width] 380\n",
            save.display(),
            " -1".repeat(26)
        );
        let mut surfer = String::new();
        for Group { title, scope, wants } in &self.groups {
            let items = scope.split('.').try_fold(&top, |items, step| {
                subscopes(items).find(|inner| inner.identifier == step).map(|inner| &inner.items)
            });
            let mut signals = Vec::new();
            members(items.map_or(&[], Vec::as_slice), scope, wants, &mut signals);
            if signals.is_empty() {
                continue;
            }
            gtkwave += &format!("@800200\n-{title}\n");
            surfer += &format!("divider_add {title}\n");
            for (path, var) in signals.into_iter().take(MOST_IN_A_GROUP) {
                // Right-justified, in hexadecimal or binary.
                let flags = if var.size > 1 { "@22" } else { "@28" };
                gtkwave += &format!("{flags}\n{path}{}\n", var.index.map_or_default(|it| it.to_string()));
                surfer += &format!("variable_add {path}\n");
            }
            gtkwave += &format!("@1000200\n-{title}\n");
        }
        surfer += &format!("zoom_to {start} {}\ncursor_set {time}\n", time + SHOWN_AFTER);
        for (ending, text) in [("gtkw", gtkwave), ("sucl", surfer)] {
            let path = vcd.with_extension(ending);
            fs::write(&path, text).map_err(Error::at(&path))?;
        }
        Ok(())
    }
}
