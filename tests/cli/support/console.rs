//! Holds the manual to what it shows.

use std::path::Path;

use super::Sandbox;

struct Step {
    line: usize,
    command: String,
    expected: Vec<String>,
}

impl Sandbox {
    /// Runs the `console` blocks of a page such as `docs/load.md`, in order, and compares output.
    ///
    /// - A command follows `$ `, and goes on after a line that ends in `\`.
    /// - The lines below it are its standard output and error together, with no terminal.
    /// - `…` stands for any text within a line or, alone on one, for any number of lines.
    /// - `$ cat NAME` of a file that does not exist creates it from the lines shown.
    /// - A command must succeed, unless `$ echo $?` follows it.
    pub fn run_page(&self, page: &Path, text: &str) {
        let (page, steps) = (page.display(), steps(text));
        assert!(!steps.is_empty(), "{page} has no console blocks");
        let mut status = 0;
        for (index, Step { line, command, expected }) in steps.iter().enumerate() {
            let shown = command.strip_prefix("cat ").filter(|name| !name.contains([' ', '*']));
            if let Some(name) = shown.filter(|name| !self.path(name).exists()) {
                self.write(name, expected.join("\n") + "\n");
            }
            let run = self.shell(&format!("exec 2>&1; (exit {status}); {command}"));
            status = run.code;
            let may_fail = steps.get(index + 1).is_some_and(|next| next.command == "echo $?");
            let actual: Vec<&str> = run.stdout.lines().map(str::trim_end).collect();
            assert!(
                (status == 0 || may_fail) && lines_match(expected, &actual),
                "{page}:{line}: $ {command}\nexit {status}; expected:\n{}\nbut got:\n{}",
                expected.join("\n"),
                run.stdout
            );
        }
    }
}

fn steps(page: &str) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    let mut in_console = false;
    for (line, text) in (1..).zip(page.lines()) {
        if let Some(language) = text.strip_prefix("```") {
            in_console = language == "console";
        } else if !in_console {
            continue;
        } else if let Some(command) = text.strip_prefix("$ ") {
            steps.push(Step { line, command: command.into(), expected: Vec::new() });
        } else {
            let step = steps.last_mut().expect("a console block begins with a command");
            if step.command.ends_with('\\') {
                step.command.extend(["\n", text]);
            } else {
                step.expected.push(text.trim_end().into());
            }
        }
    }
    steps
}

fn lines_match(expected: &[String], actual: &[&str]) -> bool {
    match expected.split_first() {
        None => actual.is_empty(),
        Some((first, rest)) if first == "…" => {
            (0..=actual.len()).any(|skipped| lines_match(rest, &actual[skipped..]))
        }
        Some((first, rest)) => actual
            .split_first()
            .is_some_and(|(line, others)| line_matches(first, line) && lines_match(rest, others)),
    }
}

fn line_matches(pattern: &str, line: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('…') else { return pattern == line };
    line.strip_prefix(start).is_some_and(|line| {
        (0..=line.len())
            .filter_map(|skipped| line.get(skipped..))
            .any(|end| line_matches(rest, end))
    })
}
