//! Follows another database's change-log table.
