//! Makes a table equal to an extract.
