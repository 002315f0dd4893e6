//! SIRUS: a few stable if-then rules from a random forest.
