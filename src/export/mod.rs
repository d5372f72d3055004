//! Writes rows in the formats that people and programs read.
