#!/usr/bin/env python3
"""Shows that the crash tests can fail, by taking out one rule of the engine at a time.

Usage: python3 src/engine/simulation/mutants.py [NAME ...]

The edits go into a scratch copy, each behind a switch, so one build serves them all. It prints the
first test that notices each, and fails if one goes unnoticed.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]

# Name, file under src/engine, text, and its replacement, in which ON is the switch and @ is the text.
MUTANTS: list[tuple[str, str, str, str]] = [
    ("frame-not-synced", "store/log.rs",
     "write_commit(address.0, &bytes, durability)",
     "write_commit(address.0, &bytes, if ON { Durability::Unsynced } else { durability })"),
    ("durable-behind-unsynced", "store/writer.rs", "Synced && image.root.unsynced", "@ && !ON"),
    ("checkpoint-not-synced", "store/checkpoint.rs", "file.sync()?;\n    renew(root);",
     "if !ON { file.sync()?; } renew(root);"),
    ("headers-synced-together", "store/checkpoint.rs", "let header = Header::encode(root);",
     "@ if ON { for page in pages { file.write_commit(page.address().0, &header, Durability::Unsynced)?; } }"),
    ("salt-not-renewed", "store/checkpoint.rs", "root.salt = random();",
     "if !ON || root.salt == 0 { @ }"),
    ("checkpoint-frames-salted", "store/log.rs", "Frame::seal(&mut bytes, UNSALTED,",
     "Frame::seal(&mut bytes, if ON { root.salt } else { UNSALTED },"),
    ("pages-not-held", "store/space.rs", "let pins = Pins::new(pins);",
     "if ON { pins.swap_remove(pins.len() - 2); } @"),
    ("young-slabs-not-held", "store/space.rs", "let checkpoint = image.root.checkpoint;",
     "let checkpoint = if ON { written_in } else { image.root.checkpoint };"),
    ("short-tail-replayed", "store/log.rs", "self.require_checkpoint();\n            (root.end,",
     "if !ON { self.require_checkpoint(); } (root.end,"),
    ("no-take-over", "database/shared.rs", "true => self.take_over(deadline),",
     "true if ON => Ok(()), @"),
    ("headers-not-restored", "database/shared.rs",
     "self.checkpoint(restore_headers(&self.file, checkpointed)?)",
     "if ON { return self.checkpoint(checkpointed.generation + 1); } @"),
    ("slots-not-held", "btree/slots.rs", "!self.pins.any_in(TxnNumber(start)..TxnNumber(end))",
     "(ON || @)"),
    ("slots-never-released", "btree/slots.rs", "if users.end > transaction", "@ && !ON"),
    ("idle-tables-not-sealed", "edit/editor.rs", "self.open_tables_in_arena()?;", "if !ON { @ }"),
    ("no-room-kept-to-seal", "store/writer.rs", "self.reserve(image, unsealed + RESERVE_PAGES)?;",
     "if !ON { @ }"),
    ("group-not-synced", "os/publishing.rs", "file.sync()", "if ON { Ok(()) } else { @ }"),
    ("group-seen-before-sync", "os/publishing.rs", "self.memory().staged.set(root);",
     "@ if ON { self.memory().published.set(root); }"),
    ("failed-sync-tried-again", "os/publishing.rs", "self.check_not_poisoned()?;", "if !ON { @ }"),
    ("published-root-not-pinned", "database/shared.rs", "current.chain(readers)",
     "current.filter(|_| !ON).chain(readers)"),
    ("lag-not-recorded", "store/log.rs", "Some(lag)),", "Some(if ON { 0 } else { lag })),"),
    ("locker-reads-too-early", "database/locker.rs", "self.shared.await_staged(deadline)",
     "if ON { return Ok(()); } @"),
    ("holes-not-passed-over", "store/writer.rs", "self.space.pass_over_holes(self.file.clone());",
     "if !ON { @ }"),
    ("vacant-pages-not-zeroed", "store/scrub.rs", "zero(&self.file, run.bytes())?;", "if !ON { @ }"),
    ("arena-not-zeroed", "btree/slots.rs", "filter(|&slot| self.is_reusable(slot))",
     "filter(|&slot| !ON && self.is_reusable(slot))"),
    ("new-slabs-not-zeroed", "store/log.rs", "image.root.scrub != Scrub::Done", "!ON && @"),
    ("erase-not-finished", "database/open.rs", "database.try_to_finish_erasing()",
     "if ON { Ok(()) } else { @ }"),
    ("no-poison", "os/member.rs", "poisoned.load(SeqCst) != 0", "@ && !ON"),
    ("found-header-not-rewritten", "database/open.rs",
     "unreplayed.secure_header(file, found_in)?;", "if !ON { @ }"),
    ("other-header-not-replaced", "store/recovery.rs",
     "write_headers(file, &self.image.root, &[PageNumber(1 - found_in.0)])?;", "if !ON { @ }"),
    ("frames-not-rewritten", "store/recovery.rs",
     "file.write(neighbours[0].address.0, &bytes)?;", "if !ON { @ }"),
    ("slabs-claimed-late", "store/recovery.rs", "self.space.claim(image, &slabs)",
     "if ON { Ok(()) } else { @ }"),
    ("slabs-claimed-late", "store/recovery.rs", "image.root.tail.next = frame.end();",
     "@ if ON && let Some(next) = frame.next_slab { self.space.claim(image, &[next])?; }"),
    ("checkpoint-during-replay", "database/open.rs", "unreplayed.rewrite(file, &frames, found_in)?;",
     """@ let (mut unreplayed, mut frames) = (&unreplayed, frames.clone()); let halfway;
        if ON && frames.len() > 1 && frames.iter().all(|frame| frame.next_slab.is_none()) {
            let mut editor = replay(file, unreplayed, &[frames.remove(0)], Purpose::Changing)?;
            editor.checkpoint()?;
            halfway = Unreplayed::new(file, editor.view.image.root)?;
            unreplayed = &halfway;
        }"""),
    ("folder-not-synced-on-open", "database/open.rs", "file.sync_folder()?;", "if !ON { @ }"),
    ("folder-not-synced-on-install", "os/new_file.rs",
     'Error::io("create", path))?;\n        self.file.sync_folder()',
     'Error::io("create", path))?; if ON { Ok(()) } else { self.file.sync_folder() }'),
    ("savepoint-pages-reused", "store/savepoint.rs", "released.written_in == transaction", "!ON && @"),
    ("savepoint-outer-pages-reused", "store/savepoint.rs", "saved[..before_release].last()",
     "@.filter(|_| !ON || before_release == saved.len())"),
    ("savepoint-idle-drafts-lost", "btree/journal.rs", "outer.note_popped(position, index);",
     "if !ON { @ }"),
    ("savepoint-frames-not-cut", "store/savepoint.rs", "frame.cut_back(end);", "if !ON { @ }"),
    ("savepoint-dead-kept", "store/savepoint.rs", "saved.dead.restore(&mut self.dead);", "if !ON { @ }"),
    ("savepoint-space-kept", "store/savepoint.rs", "saved.waiting.restore(&mut self.space.waiting);",
     "if !ON { @ }"),
    ("savepoint-slots-released", "btree/journal.rs", "slots.released.truncate(released_slot_count)",
     "if !ON { @ }"),
    ("savepoint-copies-lost", "btree/journal.rs", "copy.copied_in < outer.epoch", "@ && !ON"),
]

SWITCH = """
fn is_mutant(name: &str) -> bool {
    static NAME: std::sync::OnceLock<String> = std::sync::OnceLock::new();
    NAME.get_or_init(|| std::env::var("MUTANT").unwrap()) == name
}
"""


def build(copy: Path) -> str:
    """Edits a copy of the package, and returns the path of its test program."""
    shutil.rmtree(copy, ignore_errors=True)
    ignored = shutil.ignore_patterns("target", ".git")
    shutil.copytree(ROOT, copy, ignore=ignored, copy_function=shutil.copy)
    for name, file, text, replacement in MUTANTS:
        path = copy / "src/engine" / file
        source = path.read_text()
        if source.count(text) != 1:
            sys.exit(f"{name}: src/engine/{file} must hold {text!r} exactly once; update the table")
        edit = replacement.replace("ON", f'crate::is_mutant("{name}")').replace("@", text)
        path.write_text(source.replace(text, edit))
    with (copy / "src/lib.rs").open("a") as library:
        library.write(SWITCH)
    command = "cargo test --no-default-features --lib --no-run".split()
    command += ["--message-format=json-render-diagnostics", f"--target-dir={ROOT / 'target'}"]
    command += ["--config=profile.dev.package.ctisam.opt-level=1"]
    messages = subprocess.check_output(command, cwd=copy, text=True).splitlines()
    return next(filter(None, (json.loads(line).get("executable") for line in messages)))


def failure_of(program: str, test: str, mutant: str) -> str | None:
    run = subprocess.run([program, "--exact", test], env=os.environ | {"MUTANT": mutant},
                         capture_output=True, text=True)
    if run.returncode == 0:
        return None
    return " ".join([test, *re.findall(r"panicked at .*\n(.{,160})", run.stdout)])


def quickest_first(program: str) -> list[str]:
    """The crash tests, each of which must pass with every rule in place."""
    listing = subprocess.check_output([program, "--list", "simulation::"], text=True)

    def seconds(test: str) -> float:
        start = time.monotonic()
        if failure := failure_of(program, test, "none"):
            sys.exit(f"the tests fail with every rule in place: {failure}")
        return time.monotonic() - start

    return sorted(re.findall(r"^(\S+): test$", listing, re.MULTILINE), key=seconds)


def main() -> None:
    # Always the same folder, so that a second run builds only what has changed.
    program = build(ROOT / "target/mutants")
    tests = quickest_first(program)
    unnoticed: list[str] = []
    for name in sys.argv[1:] or dict.fromkeys(mutant[0] for mutant in MUTANTS):
        failure = next(filter(None, (failure_of(program, test, name) for test in tests)), None)
        print(f"{name}: {failure or 'UNNOTICED'}", flush=True)
        if failure is None:
            unnoticed.append(name)
    sys.exit(f"unnoticed: {', '.join(unnoticed)}" if unnoticed else 0)


if __name__ == "__main__":
    main()
