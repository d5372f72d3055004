//! The programs, run as their users run them.

mod load;
mod readme;
mod report;
mod sql;
mod support;
mod sync;
mod synergy;
