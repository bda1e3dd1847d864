//! A queue between two threads that is bounded in bytes, since one line can be a million times the size of another.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

const LIMIT_BYTES: usize = 16 << 20;
/// About what an item takes besides its contents.
const OVERHEAD_BYTES: usize = 256;

pub struct Queue<T> {
    state: Mutex<State<T>>,
    changed: Condvar,
}

struct State<T> {
    items: VecDeque<(T, usize)>,
    bytes: usize,
}

impl<T> Queue<T> {
    pub fn new() -> Self {
        Self { state: Mutex::new(State { items: VecDeque::new(), bytes: 0 }), changed: Condvar::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.lock().items.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.lock().bytes >= LIMIT_BYTES
    }

    pub fn is_half_full(&self) -> bool {
        self.lock().bytes >= LIMIT_BYTES / 2
    }

    pub fn wait_for_room(&self) {
        drop(self.changed.wait_while(self.lock(), |state| state.bytes >= LIMIT_BYTES));
    }

    /// Never waits or refuses: the producer looks for room before it makes an item.
    pub fn push(&self, item: T, bytes: usize) {
        let mut state = self.lock();
        state.bytes += bytes + OVERHEAD_BYTES;
        state.items.push_back((item, bytes + OVERHEAD_BYTES));
        if state.items.len() == 1 {
            self.changed.notify_all();
        }
    }

    pub fn wait_for_item(&self) {
        drop(self.changed.wait_while(self.lock(), |state| state.items.is_empty()));
    }

    pub fn pop(&self) -> Option<T> {
        let mut state = self.lock();
        let (item, bytes) = state.items.pop_front()?;
        if state.bytes >= LIMIT_BYTES {
            self.changed.notify_all();
        }
        state.bytes -= bytes;
        Some(item)
    }

    fn lock(&self) -> MutexGuard<'_, State<T>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
