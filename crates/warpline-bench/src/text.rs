//! Numbers and names, as people read them.

use std::borrow::Cow;

use unicode_width::UnicodeWidthStr;

use crate::statistics::Ratio;

pub(crate) fn duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "us")];
    let (scale, unit) =
        units.into_iter().find(|&(scale, _)| seconds >= scale).unwrap_or((1e-9, "ns"));
    format!("{} {unit}", four_digits(seconds / scale))
}

/// With a metric prefix, such as `2.991 T`.
pub(crate) fn amount(number: f64) -> String {
    let units = [(1e12, " T"), (1e9, " G"), (1e6, " M"), (1e3, " k")];
    let (scale, unit) = units.into_iter().find(|&(scale, _)| number >= scale).unwrap_or((1.0, " "));
    four_digits(number / scale) + unit
}

fn four_digits(number: f64) -> String {
    let decimals = 3 - (number.log10() as usize).min(3);
    format!("{number:.decimals$}")
}

pub(crate) fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

pub(crate) fn interval(ratio: Ratio) -> String {
    if ratio.high < 1e3 { format!("{:.3}-{:.3}", ratio.low, ratio.high) } else { "-".into() }
}

/// Without control characters, which could drive a terminal or break a row.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    if text.contains(char::is_control) {
        text.replace(char::is_control, " ").into()
    } else {
        text.into()
    }
}

/// How many of a terminal's cells the text takes.
pub(crate) fn width(text: &str) -> usize {
    printable(text).width()
}

pub(crate) fn pad_left(text: &str, to: usize) -> String {
    " ".repeat(to.saturating_sub(width(text))) + &printable(text)
}

pub(crate) fn pad_right(text: &str, to: usize) -> String {
    printable(text).into_owned() + &" ".repeat(to.saturating_sub(width(text)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_have_four_digits() {
        let durations = [2.0, 0.071_84, 718.04e-6, 5e-9].map(duration);
        assert_eq!(durations, ["2.000 s", "71.84 ms", "718.0 us", "5.000 ns"]);
        assert_eq!([2.9914e12, 17.0].map(amount), ["2.991 T", "17.00 "]);
    }

    #[test]
    fn padding_counts_cells_and_drops_controls() {
        assert_eq!(pad_right("並\x1b", 5) + &pad_left("é", 2), "並    é");
    }
}
