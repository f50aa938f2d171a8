//! Gives an unquoted YAML scalar the type that kubectl gives it, which is that of YAML 1.1.

use serde_json::Value;

/// kubectl sends `1.0` and `1e3` as integers.
pub(super) fn float(number: f64) -> Value {
    if number.fract() == 0.0 && number.abs() < 9e15 { Value::from(number as i64) } else { Value::from(number) }
}

/// A leading zero means octal, as in the file mode `0644`.
fn integer(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.get(..2) {
        Some("0x" | "0X") => (16, &unsigned[2..]),
        Some("0o" | "0O") => (8, &unsigned[2..]),
        Some("0b" | "0B") => (2, &unsigned[2..]),
        _ => (if unsigned.starts_with('0') { 8 } else { 10 }, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = u64::from_str_radix(digits, radix).ok()?;
    Some(if text.starts_with('-') { 0_i64.checked_sub_unsigned(magnitude)?.into() } else { magnitude.into() })
}

fn number(text: &str) -> Option<Value> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) {
        return None;
    }
    let text = text.replace('_', "");
    // A commit hash such as `123e4567` is too large for a float, and so stays a string.
    integer(&text).or_else(|| text.parse().ok().filter(|number: &f64| number.is_finite()).map(float))
}

/// The value of a scalar. It is an error if JSON cannot hold it.
pub(super) fn resolve(text: String) -> Result<Value, String> {
    Ok(match text.as_str() {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => false.into(),
        _ if matches!(text.trim_start_matches(['+', '-']), ".inf" | ".Inf" | ".INF" | ".nan" | ".NaN" | ".NAN") => {
            return Err(format!("{text} is not a finite number"));
        }
        _ => number(&text).unwrap_or(Value::String(text)),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_spelling_has_the_type_that_kubectl_gives_it() {
        for (text, expected) in [
            ("Off", json!(false)),
            ("yEs", json!("yEs")),
            ("0644", json!(420)),
            ("089", json!(89)),
            ("-0X1F", json!(-31)),
            ("1_000", json!(1000)),
            ("1_0.5", json!(10.5)),
            ("1e3", json!(1000)),
            (".5", json!(0.5)),
            ("123e4567", json!("123e4567")),
            ("+inf", json!("+inf")),
            ("1.2.3", json!("1.2.3")),
            ("100m", json!("100m")),
            ("2026-01-01", json!("2026-01-01")),
            ("0é", json!("0é")),
        ] {
            assert_eq!(resolve(text.to_owned()), Ok(expected), "{text}");
        }
        assert_eq!(resolve("-.inf".to_owned()), Err("-.inf is not a finite number".to_owned()));
    }
}
