//! Table definitions from Synergy's files.
