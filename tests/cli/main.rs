//! The programs, run as their users run them.

mod load;
mod manual;
mod report;
mod sql;
mod support;
mod sync;
mod synergy;
