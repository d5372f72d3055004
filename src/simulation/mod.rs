//! Power cuts and failing calls, on a simulated disk.
