//! The password file, whose lines are `HOST:PORT:DATABASE:USER:PASSWORD`.

use std::path::Path;

use super::system;

/// What a password file has for one login.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum PasswordMatch {
    Found(String),
    Nothing,
    /// It was not read, because other users can read it too.
    Exposed,
}

/// `login` is the host, the port, the database and the user. The first line that matches counts.
pub(super) fn look_up(path: &Path, login: [&str; 4]) -> PasswordMatch {
    match path.metadata() {
        Ok(file) if file.is_file() && system::is_private(&file) => {}
        Ok(file) if file.is_file() => return PasswordMatch::Exposed,
        _ => return PasswordMatch::Nothing,
    }
    let text = std::fs::read(path).unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    let mut lines = text.trim_start_matches('\u{feff}').lines().filter(|it| !it.starts_with('#'));
    lines
        .find_map(|line| password_in(line, login))
        .map_or(PasswordMatch::Nothing, PasswordMatch::Found)
}

fn password_in(mut line: &str, login: [&str; 4]) -> Option<String> {
    for wanted in login {
        let (field, rest) = first_field(line);
        if field != wanted && !line.starts_with("*:") {
            return None;
        }
        line = rest?;
    }
    Some(first_field(line).0)
}

/// A field without its backslashes, and what follows its colon if it has one.
fn first_field(line: &str) -> (String, Option<&str>) {
    let (mut field, mut letters) = (String::new(), line.chars());
    while let Some(letter) = letters.next() {
        match letter {
            ':' => return (field, Some(letters.as_str())),
            '\\' => field.push(letters.next().unwrap_or(letter)),
            _ => field.push(letter),
        }
    }
    (field, None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_matches_by_stars_and_escapes() {
        let found = |line| password_in(line, ["::1", "5432", "sales", "etl"]);
        assert_eq!(found(r"\:\:1:5432:sales:etl:a\:b\\c:rest").unwrap(), r"a:b\c");
        assert_eq!(found("*:*:*:*: x").unwrap(), " x");
        for other in [r"\*:*:*:*:x", "*:5433:*:*:x", "*:*:*:et*:x", "*:*:*:etl", ""] {
            assert_eq!(found(other), None, "{other}");
        }
    }
}
