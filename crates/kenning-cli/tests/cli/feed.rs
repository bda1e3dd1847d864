//! What `kenning serve` promises of its feed.
