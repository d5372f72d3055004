//! `printf`'s `%f` for a decimal, which SQLite would print through a float.

use rusqlite::functions::Context;

use super::arithmetic::exact;
use super::{number, whole};

/// Like SQLite, it prints NULL as zero.
pub fn print(context: &Context) -> String {
    let flags = context.get_raw(1).as_str().unwrap_or_default();
    let [width, places] = [2, 3].map(|at| usize::from(whole(context, at) as u16));
    let number = exact(&number(context, 0)).unwrap_or_default();
    let number = number.round(places.min(number.scale().into()) as i32).unwrap_or(number);

    let spelt = number.to_string();
    let (digits, fraction) = spelt.split_once('.').unwrap_or((&spelt, ""));
    let mut digits = digits.trim_start_matches('-').to_owned();
    if flags.contains(',') {
        (1..digits.len()).rev().skip(2).step_by(3).for_each(|at| digits.insert(at, ','));
    }
    if places > 0 || flags.contains('#') {
        digits += &format!(".{fraction:0<places$}");
    }
    let plus = ["+", " "].into_iter().find(|sign| flags.contains(sign)).unwrap_or_default();
    let sign = if number.mantissa() < 0 { "-" } else { plus };
    let room = width.saturating_sub(sign.len());
    if flags.contains('-') {
        format!("{sign}{digits:<room$}")
    } else if flags.contains('0') {
        format!("{sign}{digits:0>room$}")
    } else {
        format!("{:>width$}", format!("{sign}{digits}"))
    }
}
