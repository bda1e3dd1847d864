//! A mesh on a cluster of brokers.
