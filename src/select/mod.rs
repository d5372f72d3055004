//! Queries: conditions, the planner and rows.
