//! Self-contained HTML pages.

mod ladder;
mod plot;

pub use ladder::{Ladder, Rung};
pub use plot::{COLOURS, Figure, Line, Plot};

use anyhow::Result;
use minijinja::{Environment, Value};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const IN_A_LINK: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// `template` may extend `base.html` and import `ladder.html` and `figures.html`.
pub fn render(template: &'static str, context: Value) -> Result<String> {
    let mut templates = Environment::new();
    // The names' ending turns escaping on.
    templates.add_template("page.html", template)?;
    templates.add_template("base.html", include_str!("base.html"))?;
    templates.add_template("ladder.html", include_str!("ladder.html"))?;
    templates.add_template("figures.html", include_str!("figures.html"))?;
    templates.add_global("style", Value::from_safe_string(include_str!("style.css").to_owned()));
    templates.add_filter("hex", |number: Option<u32>| number.map_or(String::new(), |it| format!("{it:#08x}")));
    templates.add_filter("path", |path: &str| utf8_percent_encode(path, IN_A_LINK).to_string());
    Ok(templates.get_template("page.html")?.render(context)?)
}
