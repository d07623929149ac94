//! Sources, include folders and defines, and the `.f` files that list them.

use crate::error::{At, Error};
use std::fs;
use std::path::{Path, PathBuf};

const DEEPEST_NESTING: usize = 16;
const SOURCE_ENDINGS: [&str; 2] = ["v", "sv"];

/// Paths are relative to `root`, so that a copy of the tree elsewhere preprocesses to the same text.
#[derive(Clone, Debug, Default)]
pub struct FileList {
    pub root: PathBuf,
    pub sources: Vec<PathBuf>,
    pub include_folders: Vec<PathBuf>,
    /// `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// Sources whose names end in `.v` may use SystemVerilog's keywords as names.
    pub has_plain_verilog: bool,
}

impl FileList {
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), ..Self::default() }
    }

    /// Adds what a `.f` file lists. Its paths start from its own folder, as with Verilator's `-F`.
    pub fn read(&mut self, list: &Path) -> Result<(), Error> {
        self.read_nested(list, 0)?;
        let problem = || Error::FileList { path: self.root.join(list), problem: "lists no source file".to_owned() };
        if self.sources.is_empty() { Err(problem()) } else { Ok(()) }
    }

    fn read_nested(&mut self, list: &Path, depth: usize) -> Result<(), Error> {
        let (path, folder) = (self.root.join(list), list.parent().unwrap_or(Path::new("")));
        let text = fs::read_to_string(&path).at(&path)?;
        for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
            let refuse = |problem: String| Error::FileList {
                path: path.clone(),
                problem: format!("line {}: {problem}", index + 1),
            };
            let line = line.split(" //").next().unwrap_or_default().trim();
            if line.starts_with('#') || line.starts_with("//") {
                continue;
            }
            let line = shellexpand::env(line).map_err(|error| refuse(format!("${} is not set", error.var_name)))?;
            // A line that is one path may hold spaces without quotes.
            let is_one_path = self.root.join(folder).join(&*line).is_file();
            let words = if is_one_path { Some(vec![line.to_string()]) } else { shlex::split(&line) };
            let mut words = words.ok_or_else(|| refuse("a quote is not closed".to_owned()))?.into_iter();
            while let Some(word) = words.next() {
                let mut operand =
                    || words.next().map(|name| folder.join(name)).ok_or_else(|| refuse(format!("{word} needs a path")));
                if let Some(folders) = word.strip_prefix("+incdir+") {
                    self.include_folders.extend(folders.split_terminator('+').map(|name| folder.join(name)));
                } else if let Some(defines) = word.strip_prefix("+define+") {
                    self.defines.extend(defines.split_terminator('+').map(str::to_owned));
                } else if let Some(name) = word.strip_prefix("-I") {
                    self.include_folders.push(folder.join(name));
                } else if let Some(define) = word.strip_prefix("-D") {
                    self.defines.push(define.to_owned());
                } else if word == "-f" || word == "-F" {
                    if depth == DEEPEST_NESTING {
                        return Err(refuse(format!("lists nest more than {DEEPEST_NESTING} deep")));
                    }
                    self.read_nested(&operand()?, depth + 1)?;
                } else if word == "-y" {
                    self.add_library(&operand()?)?;
                } else if word != "-v" && word != "-sv" && !word.starts_with("+libext+") {
                    if !self.root.join(folder).join(&word).is_file() {
                        return Err(refuse(format!("`{word}` is not a file, +incdir+DIR, +define+NAME, -f, -v or -y")));
                    }
                    self.sources.push(folder.join(word));
                }
            }
        }
        Ok(())
    }

    fn add_library(&mut self, folder: &Path) -> Result<(), Error> {
        let path = self.root.join(folder);
        let entries = fs::read_dir(&path).at(&path)?.map(|entry| Ok(folder.join(entry?.file_name())));
        let mut files: Vec<_> = entries.collect::<std::io::Result<_>>().at(&path)?;
        files.retain(|file| SOURCE_ENDINGS.iter().any(|end| file.extension().is_some_and(|its| its == *end)));
        files.retain(|file| !self.sources.contains(file));
        files.sort();
        self.sources.extend(files);
        self.include_folders.push(folder.to_owned());
        Ok(())
    }

    pub(crate) fn arguments(&self) -> impl Iterator<Item = String> {
        let includes = self.include_folders.iter().map(|folder| format!("-I{}", folder.display()));
        let defines = self.defines.iter().map(|define| format!("-D{define}"));
        // A source is never taken for an option.
        let sources = self.sources.iter().map(|source| source.display().to_string());
        includes
            .chain(defines)
            .chain(sources.map(|name| if name.starts_with(['-', '+']) { format!("./{name}") } else { name }))
    }
}
