//! Data-complexity measures for classification and regression.
