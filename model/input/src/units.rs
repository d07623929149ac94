//! Quantities that carry their unit: `"1.5 us"`, `"40 Gb/s"`, `"12 MiB"`.

use serde::de::{self, Deserialize, Deserializer, Visitor};
use std::fmt;
use std::str::FromStr;

/// In picoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub u64);

/// In bits a second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rate(pub u64);

/// In bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(pub u64);

/// Spellings and their values, largest first. The first spelling of each is the one printed.
type Units = [(&'static [&'static str], f64)];

const TIMES: &Units = &[(&["s"], 1e12), (&["ms"], 1e9), (&["us", "µs", "μs"], 1e6), (&["ns"], 1e3)];
const RATES: &Units = &[(&["Gb/s", "Gbps", "Gbit/s"], 1e9), (&["Mb/s", "Mbps", "Mbit/s"], 1e6)];

impl Time {
    pub const fn nanos(count: u64) -> Self {
        Self(count * 1000)
    }

    pub const fn micros(count: u64) -> Self {
        Self::nanos(count * 1000)
    }
}

impl Rate {
    pub const fn gbps(count: u64) -> Self {
        Self(count * 1_000_000_000)
    }
}

fn parse(text: &str, units: &Units) -> Option<u64> {
    let (number, unit) = text.split_at(text.rfind(|letter: char| letter.is_ascii_digit())? + 1);
    let number = number.trim().replace('_', "").parse::<f64>().ok()?;
    let named = units.iter().find(|(names, _)| names.iter().any(|name| name.eq_ignore_ascii_case(unit.trim())));
    let value = if number == 0.0 && unit.is_empty() { 0.0 } else { number * named?.1 };
    (0.0..u64::MAX as f64).contains(&value).then_some(value.round() as u64)
}

fn show(value: u64, units: &Units, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let (names, scale) = units.iter().find(|(_, scale)| value as f64 >= *scale).unwrap_or(&units[units.len() - 1]);
    write!(f, "{} {}", (value as f64 / scale * 1e3).round() / 1e3, names[0])
}

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse(text, TIMES).map(Self).ok_or_else(|| format!("\"{text}\" is not a time with its unit: ns, us, ms or s"))
    }
}

impl FromStr for Rate {
    type Err = String;

    /// A capital B would mean bytes.
    fn from_str(text: &str) -> Result<Self, String> {
        let rate = parse(text, RATES).filter(|_| !text.contains("B/s") && !text.contains("Bps"));
        rate.map(Self).ok_or_else(|| format!("\"{text}\" is not a rate with its unit: Gb/s or Mb/s"))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        show(self.0, TIMES, f)
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        show(self.0, RATES, f)
    }
}

/// Takes a bare number as text, so that its error asks for the unit.
struct Text;

impl Visitor<'_> for Text {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number with its unit, in quotes")
    }

    fn visit_str<E>(self, text: &str) -> Result<String, E> {
        Ok(text.to_owned())
    }

    fn visit_i64<E>(self, number: i64) -> Result<String, E> {
        Ok(number.to_string())
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Text)?.parse().map_err(de::Error::custom)
    }
}

impl<'de> Deserialize<'de> for Rate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Text)?.parse().map_err(de::Error::custom)
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(crate::size(deserializer)?.unwrap_or_default()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_read_as_people_type_them() {
        for text in ["1.5 us", "1.5µs", "1_500 NS", " 0.0015 ms ", "1.5e-6 s"] {
            assert_eq!(text.parse(), Ok(Time::nanos(1500)), "{text}");
        }
        for text in ["40 Gb/s", "40gbps", "40000 Mbit/s"] {
            assert_eq!(text.parse(), Ok(Rate::gbps(40)), "{text}");
        }
        assert_eq!("0".parse(), Ok(Time(0)));
        assert_eq!((Time::nanos(1500).to_string(), Rate::gbps(40).to_string()), ("1.5 us".into(), "40 Gb/s".into()));
    }

    #[test]
    fn a_missing_or_doubtful_unit_is_refused() {
        for text in ["1", "us", "-1 us", "1 minute", "1,5 us", "1e30 s", ""] {
            assert!(text.parse::<Time>().is_err(), "{text}");
        }
        for text in ["40", "40 GB/s", "40 GBps", "40 G"] {
            assert!(text.parse::<Rate>().is_err(), "{text}");
        }
    }
}
