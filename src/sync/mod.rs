//! Keeps another system equal to the tables.
