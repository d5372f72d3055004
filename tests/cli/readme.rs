//! The README's terminal example. Its Rust example is a doctest.

use crate::support::{Sandbox, project};

#[test]
fn the_terminal_example_does_what_it_shows() {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(project().join("examples"), sandbox.path("examples")).unwrap();
    sandbox.run_page("README.md");
}
