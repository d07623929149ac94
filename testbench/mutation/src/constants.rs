//! Changes a literal's value, and keeps its width and sign.

/// The literals one above and one below, which wrap at the width. None for x, z, reals and strings.
pub fn neighbours(literal: &str) -> Vec<String> {
    let literal: String = literal.chars().filter(|&letter| !letter.is_whitespace() && letter != '_').collect();
    let mut changed = match &*literal {
        "'0" => vec!["'1".to_owned()],
        "'1" => vec!["'0".to_owned()],
        number => numbers_beside(number).unwrap_or_default(),
    };
    changed.dedup();
    changed
}

fn numbers_beside(literal: &str) -> Option<Vec<String>> {
    let base = literal.find('\'').and_then(|tick| Some(tick + literal[tick..].find(|c| !"'sS".contains(c))?));
    let (prefix, digits) = literal.split_at(base.map_or(0, |base| base + 1));
    let radix = match prefix.chars().last().map(|base| base.to_ascii_lowercase()) {
        Some('b') => 2,
        Some('o') => 8,
        Some('h') => 16,
        _ => 10,
    };
    let value = u128::from_str_radix(digits, radix).ok()?;
    let values = match prefix.split('\'').next()?.parse::<u32>() {
        Ok(width @ 1..=128) => {
            [value.wrapping_add(1), value.wrapping_sub(1)].map(|value| Some(value & (u128::MAX >> (128 - width))))
        }
        Ok(_) => [value.checked_add(1), value.checked_sub(1)],
        // An unsized literal's width may grow with its value.
        Err(_) => [value.checked_add(1).filter(|&above| above <= i32::MAX as u128), value.checked_sub(1)],
    };
    let places = digits.len();
    let written = values.into_iter().flatten().map(|value| match radix {
        2 => format!("{prefix}{value:0places$b}"),
        8 => format!("{prefix}{value:0places$o}"),
        16 => format!("{prefix}{value:0places$x}"),
        _ => format!("{prefix}{value}"),
    });
    Some(written.collect())
}

#[test]
fn neighbours_keep_the_width_the_sign_and_the_base() {
    for (literal, expected) in [
        ("1'b0", "1'b1"),
        ("'1", "'0"),
        ("0", "1"),
        ("12", "13 11"),
        ("4 'sB1_111", "4'sB0000 4'sB1110"),
        ("8'h00", "8'h01 8'hff"),
        ("'o7", "'o10 'o6"),
        ("256'd0", "256'd1"),
        ("2147483647", "2147483646"),
        ("2'b1?", ""),
        ("'x", ""),
        ("1.5", ""),
        ("\"it's\"", ""),
    ] {
        assert_eq!(neighbours(literal).join(" "), expected, "{literal}");
    }
}
