//! Mutual information and feature ranking for mixed tables.
