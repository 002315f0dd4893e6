//! SMART and IDEA: what makes the clusters of any clustering.
