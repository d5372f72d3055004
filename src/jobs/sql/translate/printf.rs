//! `printf`, which would print a decimal through a float.

use super::term::Term;
use super::{Translator, unsupported};
use crate::Result;
use crate::jobs::sql::functions::FIXED;
use crate::jobs::sql::values::Type;

/// The places of a `%f` that names none.
const DEFAULT_PLACES: u16 = 6;

impl Translator<'_> {
    /// Turns each `%f` of an exact number into a `%s` of what [`FIXED`] makes of it.
    pub(super) fn printf(&self, mut arguments: Vec<Term>) -> Result<Term> {
        if let Some(format) = arguments[0].literal.clone() {
            arguments[0] = Term::constant(rewrite(format.as_str(), &mut arguments[1..]));
        }
        if arguments.iter().any(|argument| argument.kind == Type::Decimal) {
            return Err(unsupported(
                "this format for a decimal",
                "write the format as one string with no *, like '%.2f'",
            ));
        }
        let known = |term: Term| if term.kind.is_time() { term.printed() } else { term };
        Ok(Term::call(Type::Text, "printf", arguments.into_iter().map(known)))
    }
}

fn rewrite(mut format: &str, arguments: &mut [Term]) -> String {
    let (mut rewritten, mut arguments) = (String::new(), arguments.iter_mut());
    while let Some((before, rest)) = format.split_once('%') {
        let end = rest.trim_start_matches(|it| "-+ #!,.*0123456789l".contains(it));
        let (Some(code), options) = (end.chars().next(), &rest[..rest.len() - end.len()]) else {
            break;
        };
        let mut specifier = format!("%{options}{code}");
        // Each * takes an argument of its own.
        let stars = options.matches('*').count();
        if let Some(term) = (!"%n".contains(code)).then(|| arguments.nth(stars)).flatten() {
            *term = match (code, term.kind) {
                ('f', Type::Json | Type::Integer | Type::Decimal) => {
                    let kind = if term.kind == Type::Json { Type::Decimal } else { term.kind };
                    fixed(&term.clone().converted(kind), options).map_or(term.clone(), |fixed| {
                        specifier = "%s".to_owned();
                        fixed
                    })
                }
                ('e' | 'E' | 'g' | 'G', Type::Decimal) => term.clone().converted(Type::Float),
                ('d' | 'i' | 'u' | 'x' | 'X' | 'o', Type::Decimal) => {
                    term.clone().converted(Type::Integer)
                }
                (_, Type::Decimal) => term.clone().printed(),
                _ => term.clone(),
            };
        }
        rewritten += &format!("{before}{specifier}");
        format = &end[code.len_utf8()..];
    }
    rewritten + format
}

/// `options` are the flags, the width and the places of a `%f`.
fn fixed(term: &Term, options: &str) -> Option<Term> {
    let options = options.trim_end_matches('l');
    let sizes = options.trim_start_matches(|it| "-+ #!,0".contains(it));
    let flags = &options[..options.len() - sizes.len()];
    let size = |digits: &str| if digits.is_empty() { Some(0) } else { digits.parse::<u16>().ok() };
    let (width, places) = match sizes.split_once('.') {
        Some((width, places)) => (size(width)?, size(places)?),
        None => (size(sizes)?, DEFAULT_PLACES),
    };
    let arguments = [term.to_string(), format!("'{flags}'"), width.to_string(), places.to_string()];
    Some(Term::call(Type::Text, FIXED, arguments))
}
