//! Tests: synergy.
