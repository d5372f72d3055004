//! The words of a query, and the quoting of names and strings.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::mem;

use sqlite3_parser::lexer::Scanner;
use sqlite3_parser::lexer::sql::TokenType::{
    TK_COMMA, TK_LIMIT, TK_LP, TK_RP, TK_SEMI, TK_VARIABLE,
};
use sqlite3_parser::lexer::sql::Tokenizer;

#[derive(Default)]
pub(super) struct QueryText {
    /// The query without the two things that its syntax tree would not tell. Each parameter has its
    /// number, and `LIMIT a, b` is `LIMIT b OFFSET a`.
    pub unambiguous: String,
    /// In lower case, and without their quotes.
    words: HashSet<String>,
}

/// A `LIMIT` whose end has not been reached, with its places in the text that is being written.
struct Limit {
    start: usize,
    comma: Option<usize>,
}

impl QueryText {
    /// Stops at a malformed token, which SQLite or the parser will report.
    pub fn scan(query: &str) -> Self {
        let (mut text, mut scanner) = (Self::default(), Scanner::new(Tokenizer::new()));
        let (mut named, mut highest, mut scanned) = (HashMap::new(), 0usize, 0);
        // The one at the present depth of brackets, and those outside.
        let (mut limit, mut outer) = (None::<Limit>, Vec::new());
        while let Ok((start, Some((_, kind)), end)) = scanner.scan(query.as_bytes()) {
            let Some(mut token) = query.get(start..end).map(Cow::from) else { break };
            let written = text.unambiguous.len();
            match (kind, &mut limit) {
                (TK_VARIABLE, _) => {
                    let next = highest.saturating_add(1);
                    let number = match token.strip_prefix('?') {
                        Some(digits) => digits.parse().unwrap_or(next),
                        None => *named.entry(token).or_insert(next),
                    };
                    (highest, token) = (highest.max(number), format!("?{number}").into());
                }
                (TK_LIMIT, _) => limit = Some(Limit { start: written + token.len(), comma: None }),
                (TK_COMMA, Some(limit)) => limit.comma = Some(written),
                (TK_LP, _) => outer.push(limit.take()),
                (TK_RP | TK_SEMI, _) => text.end(mem::replace(&mut limit, outer.pop().flatten())),
                _ => drop(text.words.insert(unquote(&token).to_ascii_lowercase())),
            }
            text.unambiguous.extend([&token, " "]);
            scanned = end;
        }
        text.end(limit);
        text.unambiguous += &query[scanned..];
        text
    }

    fn end(&mut self, limit: Option<Limit>) {
        if let Some(Limit { start, comma: Some(comma) }) = limit {
            let both = self.unambiguous.split_off(start);
            let (offset, count) = both.split_at(comma - start);
            self.unambiguous += &format!("{}OFFSET{offset}", &count[1..]);
        }
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.words.contains(&name.to_ascii_lowercase())
    }
}

/// The name or string that a token stands for.
pub(super) fn unquote(token: &str) -> String {
    let between = |open, close| token.strip_prefix(open)?.strip_suffix(close);
    let quoted = |mark| Some(between(mark, mark)?.replace(&str::repeat(mark, 2), mark));
    let unquoted = ["\"", "'", "`"].into_iter().find_map(quoted);
    unquoted.unwrap_or_else(|| between("[", "]").unwrap_or(token).to_owned())
}

pub(super) fn quote_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// `name`, behind as many underscores as make it free.
pub(super) fn free_name(mut name: String, mut is_free: impl FnMut(&str) -> bool) -> String {
    while !is_free(&name) {
        name.insert(0, '_');
    }
    name
}
