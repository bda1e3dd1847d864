//! Weighing a server. The allocator is asked afterwards, since one that counted would slow those that allocate most.

/// Drops `server`, and gives how many bytes of the heap that freed. Only glibc tells.
pub fn freed_by_dropping<T>(server: T) -> Option<usize> {
    let before = in_use();
    drop(server);
    before?.checked_sub(in_use()?)
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn in_use() -> Option<usize> {
    // SAFETY: it takes no arguments, and only reads the allocator's state under the allocator's locks.
    let info = unsafe { libc::mallinfo2() };
    Some(info.uordblks + info.hblkhd)
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn in_use() -> Option<usize> {
    None
}
