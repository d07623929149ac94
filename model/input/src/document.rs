//! A TOML file that can be edited before it is read, and still points at the line of whatever is wrong with it.

use crate::{InputError, Invalid, MOST_TOML_BYTES};
use serde::de::DeserializeOwned;
use std::ops::Range;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

type Value<'a> = Spanned<DeValue<'a>>;

/// A value for a key such as `switch.alpha`.
#[derive(Clone)]
pub struct Setting<'a> {
    pub key: String,
    /// The value as it was typed, without quotes.
    pub text: String,
    value: Value<'a>,
}

#[derive(Clone)]
pub struct Document<'a> {
    origin: &'a str,
    text: &'a str,
    root: DeTable<'a>,
    /// Command-line options. Each stands at one offset past the end of the text.
    options: Vec<&'a str>,
}

impl<'a> Document<'a> {
    /// `text` holds `what`, such as "a scenario". Errors name `origin` as its file.
    pub fn parse(origin: &'a str, what: &str, text: &'a str) -> Result<Self, InputError> {
        let text = text.trim_start_matches('\u{feff}');
        let empty = Self { origin, text, root: DeTable::new(), options: Vec::new() };
        if text.len() as u64 > MOST_TOML_BYTES {
            return Err(empty.error(None, format!("{what} is at most 1 MiB of text")));
        }
        let root = DeTable::parse(text).map_err(|cause| empty.toml_error(&cause))?.into_inner();
        Ok(Self { root, ..empty })
    }

    /// Strings are read in lower case, except those of the keys in `verbatim`.
    pub fn read<T: DeserializeOwned>(&self, verbatim: &[&str]) -> Result<T, InputError> {
        let mut root = self.root.clone();
        fold_table(&mut root, verbatim);
        T::deserialize(Deserializer::from(Spanned::new(0..0, root))).map_err(|cause| self.toml_error(&cause))
    }

    /// Points at a key such as `qps[0].mtu`, or at its table if the file leaves it out.
    pub fn locate(&self, invalid: &Invalid) -> InputError {
        let root = DeValue::Table(self.root.clone());
        let (mut value, mut offset) = (&root, None);
        for step in invalid.key.split(['.', '[', ']']).filter(|step| !step.is_empty()) {
            let Some(next) = step.parse::<usize>().map_or_else(|_| value.get(step), |index| value.get(index)) else {
                break;
            };
            (value, offset) = (next.get_ref(), Some(next.span().start));
        }
        self.error(offset, invalid)
    }

    /// Lets `[key]` stand for a single `[[key]]`.
    pub fn make_list(&mut self, key: &str) {
        if let Some(table) = self.root.get_mut(key).filter(|value| value.get_ref().is_table()) {
            *table.get_mut() = DeValue::Array([table.clone()].into_iter().collect());
        }
    }

    /// Removes a table or a list of tables, and gives the settings of each in the file's order.
    pub fn take(&mut self, key: &str) -> Result<Vec<Vec<Setting<'a>>>, InputError> {
        self.make_list(key);
        let Some(list) = self.root.remove(key) else { return Ok(Vec::new()) };
        let wrong = || self.error(Some(list.span().start), format!("`{key}` must be a table"));
        let tables = list.get_ref().as_array().ok_or_else(wrong)?.iter().map(|table| {
            let mut settings = Vec::new();
            self.flatten("", table.get_ref().as_table().ok_or_else(wrong)?, &mut settings);
            settings.sort_by_key(|setting| setting.value.span().start);
            Ok(settings)
        });
        tables.collect()
    }

    /// A setting for each entry of the list that `setting` holds.
    pub fn choices(&self, setting: &Setting<'a>) -> Result<Vec<Setting<'a>>, InputError> {
        let list = setting.value.get_ref().as_array().filter(|list| !list.is_empty());
        let list = list.ok_or_else(|| self.reject(setting, "needs a list of the values to try"))?;
        Ok(list.iter().map(|value| self.setting(setting.key.clone(), value)).collect())
    }

    /// A setting from the command line, whose errors name `option`. Text that is no TOML value is a string.
    pub fn option(&mut self, option: &'a str, key: &str, text: &'a str) -> Setting<'a> {
        self.options.push(option);
        let offset = self.text.len() + self.options.len();
        let value = DeValue::parse(text).map_or(DeValue::String(text.into()), Spanned::into_inner);
        Setting { key: key.to_owned(), text: text.to_owned(), value: moved(value, &(offset..offset)) }
    }

    pub fn set(&mut self, setting: &Setting<'a>) -> Result<(), InputError> {
        let mut root = DeValue::Table(std::mem::take(&mut self.root));
        let result = put(&mut root, &Vec::from_iter(setting.key.split('.')), &setting.value);
        if let DeValue::Table(root) = root {
            self.root = root;
        }
        result.map_err(|cause| self.reject(setting, cause))
    }

    pub fn reject(&self, setting: &Setting, cause: impl std::fmt::Display) -> InputError {
        self.error(Some(setting.value.span().start), format!("`{}` {cause}", setting.key))
    }

    fn flatten(&self, prefix: &str, table: &DeTable<'a>, into: &mut Vec<Setting<'a>>) {
        for (key, value) in table {
            let key = format!("{prefix}{}", key.get_ref());
            match value.get_ref() {
                DeValue::Table(inner) => self.flatten(&format!("{key}."), inner, into),
                _ => into.push(self.setting(key, value)),
            }
        }
    }

    fn setting(&self, key: String, value: &Value<'a>) -> Setting<'a> {
        let text = value.get_ref().as_str().unwrap_or(&self.text[value.span()]).to_owned();
        Setting { key, text, value: value.clone() }
    }

    fn toml_error(&self, cause: &toml::de::Error) -> InputError {
        self.error(cause.span().map(|span| span.start), cause.message().trim_end())
    }

    fn error(&self, offset: Option<usize>, cause: impl ToString) -> InputError {
        if let Some(option) = offset.and_then(|offset| self.options.get(offset.checked_sub(self.text.len() + 1)?)) {
            return InputError::new(option, None, cause);
        }
        let line = offset.map(|offset| 1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count());
        InputError::new(self.origin, line, cause)
    }
}

/// In a list of tables, a step picks one by its position or its `name`. Without such a step, all of them are set.
fn put<'a>(target: &mut DeValue<'a>, path: &[&str], value: &Value<'a>) -> Result<(), String> {
    let Some((&step, rest)) = path.split_first() else {
        *target = value.get_ref().clone();
        return Ok(());
    };
    match target {
        DeValue::Table(table) => {
            let key = Spanned::new(value.span(), step.to_owned().into());
            if rest.is_empty() {
                table.insert(key, value.clone());
                return Ok(());
            }
            let empty = Spanned::new(value.span(), DeValue::Table(DeTable::new()));
            put(table.entry(key).or_insert(empty).get_mut(), rest, value)
        }
        DeValue::Array(list) if rest.is_empty() => {
            list.iter_mut().try_for_each(|item| put(item.get_mut(), path, value))
        }
        DeValue::Array(list) => {
            let is_named =
                |item: &Value| item.get_ref().get("name").and_then(|name| name.get_ref().as_str()) == Some(step);
            let index = list.iter().position(is_named).or(step.parse().ok());
            let item = index.and_then(|index| list.get_mut(index));
            put(item.ok_or_else(|| format!("finds no table named or numbered `{step}`"))?.get_mut(), rest, value)
        }
        _ => Err(format!("looks for `{step}` in something that is no table")),
    }
}

fn moved<'a>(value: DeValue<'a>, span: &Range<usize>) -> Value<'a> {
    let entry = |(key, item): (Spanned<_>, Value<'a>)| {
        (Spanned::new(span.clone(), key.into_inner()), moved(item.into_inner(), span))
    };
    let value = match value {
        DeValue::Array(list) => DeValue::Array(list.into_iter().map(|item| moved(item.into_inner(), span)).collect()),
        DeValue::Table(table) => DeValue::Table(table.into_iter().map(entry).collect()),
        scalar => scalar,
    };
    Spanned::new(span.clone(), value)
}

fn fold_table(table: &mut DeTable, verbatim: &[&str]) {
    let folded = table.iter_mut().filter(|(key, _)| !verbatim.contains(&key.get_ref().as_ref()));
    folded.for_each(|(_, value)| fold_case(value.get_mut(), verbatim));
}

/// People write `"WRITE"` as readily as `"write"`. Numbers are left as typed, for their errors to quote.
fn fold_case(value: &mut DeValue, verbatim: &[&str]) {
    match value {
        DeValue::String(text) if !text.starts_with(char::is_numeric) => text.to_mut().make_ascii_lowercase(),
        DeValue::Array(items) => items.iter_mut().for_each(|item| fold_case(item.get_mut(), verbatim)),
        DeValue::Table(table) => fold_table(table, verbatim),
        _ => {}
    }
}
