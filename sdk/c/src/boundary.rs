//! What every call goes through, and the only code that follows the caller's pointers.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{ptr, slice};

use kenning_client::Store;

use crate::client::KenningClient;
use crate::status::*;

/// A larger `size` was never set.
const LARGEST_STRUCT: usize = 4096;

/// Runs `work`, turning its failure or its panic into a number and the handle's message.
pub fn call(client: Option<&mut KenningClient>, work: impl FnOnce(&mut KenningClient) -> Outcome) -> KenningStatus {
    let Some(client) = client else { return KENNING_ERROR_NULL };
    if client.is_broken {
        return KENNING_ERROR_INTERNAL;
    }
    let Err(failure) = guard(|| work(client)) else { return KENNING_OK };
    client.is_broken = failure.status == KENNING_ERROR_INTERNAL;
    client.message = c_string(&failure.message);
    failure.status
}

/// Turns a panic into a failure.
pub fn guard(work: impl FnOnce() -> Outcome) -> Outcome {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(fail(KENNING_ERROR_INTERNAL, format_args!("a fault in Kenning: {}", cause.unwrap_or("unknown"))))
    })
}

/// A call that gives one thing from the store.
pub fn read<T>(
    client: Option<&mut KenningClient>,
    out: Out<'_, T>,
    find: impl FnOnce(&Store) -> Outcome<T>,
) -> KenningStatus {
    call(client, |client| {
        out?.write(find(client.driver.store(client.reads)?)?);
        Ok(())
    })
}

pub fn required<T>(pointer: Option<T>) -> Outcome<T> {
    pointer.ok_or_else(|| fail(KENNING_ERROR_NULL, "a pointer that is not optional is null"))
}

fn check_extent<T>(pointer: *const T, count: usize) -> Outcome {
    required((!pointer.is_null()).then_some(()))?;
    if !pointer.is_aligned() {
        let alignment = align_of::<T>();
        return Err(fail(KENNING_ERROR_ARGUMENT, format_args!("a pointer is not aligned to {alignment} bytes")));
    }
    if count > isize::MAX as usize / size_of::<T>() {
        return Err(fail(KENNING_ERROR_ARGUMENT, format_args!("no array has {count} items")));
    }
    Ok(())
}

/// Where a call puts a result, or why it cannot. No reference may be made of a pointer before it has been checked.
pub type Out<'a, T> = Outcome<&'a mut MaybeUninit<T>>;

pub unsafe fn output<'a, T>(pointer: *mut T) -> Out<'a, T> {
    Ok(&mut unsafe { room(pointer, 1) }?[0])
}

pub unsafe fn optional_output<'a, T>(pointer: *mut T) -> Outcome<Option<&'a mut MaybeUninit<T>>> {
    (!pointer.is_null()).then(|| unsafe { output(pointer) }).transpose()
}

pub unsafe fn one<'a, T>(item: *const T) -> Outcome<&'a T> {
    Ok(&unsafe { array(item, 1) }?[0])
}

pub unsafe fn array<'a, T>(items: *const T, count: usize) -> Outcome<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    check_extent(items, count)?;
    // SAFETY: it is aligned and not null, and the caller promises that many items.
    Ok(unsafe { slice::from_raw_parts(items, count) })
}

pub unsafe fn text<'a>(text: *const c_char) -> Outcome<&'a str> {
    str::from_utf8(unsafe { text_bytes(text) }?).map_err(|_| fail(KENNING_ERROR_ARGUMENT, "a string is not UTF-8"))
}

pub unsafe fn text_bytes<'a>(text: *const c_char) -> Outcome<&'a [u8]> {
    check_extent(text, 1)?;
    // SAFETY: it is aligned and not null, and the caller promises a NUL.
    Ok(unsafe { CStr::from_ptr(text) }.to_bytes())
}

/// The caller's buffer, which must be able to hold something.
pub unsafe fn room<'a, T>(buffer: *mut T, capacity: usize) -> Outcome<&'a mut [MaybeUninit<T>]> {
    if capacity == 0 {
        return Err(fail(KENNING_ERROR_ARGUMENT, "the buffer has no room"));
    }
    check_extent(buffer, capacity)?;
    // SAFETY: it is aligned and not null, and the caller promises room for `capacity`.
    Ok(unsafe { slice::from_raw_parts_mut(buffer.cast(), capacity) })
}

fn check_room<T>(out: *mut T, capacity: usize, count: usize) -> Outcome {
    if count > capacity {
        return Err(fail(KENNING_ERROR_ARGUMENT, format_args!("there are {count} and room for {capacity}")));
    }
    if count == 0 { Ok(()) } else { check_extent(out, capacity) }
}

/// The first `count` bytes of the caller's buffer, set to 0.
pub unsafe fn zeroed<'a>(out: *mut u8, capacity: usize, count: usize) -> Outcome<&'a mut [u8]> {
    check_room(out, capacity, count)?;
    if count == 0 {
        return Ok(&mut []);
    }
    // SAFETY: it is aligned and not null, and the caller promises room for `capacity`.
    Ok(unsafe {
        out.write_bytes(0, count);
        slice::from_raw_parts_mut(out, count)
    })
}

/// Copies all of `items` to the caller's buffer, or none.
pub unsafe fn fill<T>(out: *mut T, capacity: usize, items: impl ExactSizeIterator<Item = T>) -> Outcome {
    check_room(out, capacity, items.len())?;
    // SAFETY: the caller promises room for `capacity`.
    (0..capacity).zip(items).for_each(|(index, item)| unsafe { out.add(index).write(item) });
    Ok(())
}

/// A struct that starts with its size, and has only plain numbers and pointers.
pub trait Growing: Sized {
    /// The sizes that it has had, which a program that was built then still passes.
    const EARLIER_SIZES: &[usize] = &[];
}

/// The `size` that a struct starts with, which is that of an earlier version's, this one's or a later one's.
pub unsafe fn checked_size<T: Growing>(sized: *const T) -> Outcome<usize> {
    check_extent(sized, 1)?;
    // SAFETY: it is aligned and not null, and every version of it starts with its size.
    let size = unsafe { sized.cast::<usize>().read() };
    if !T::EARLIER_SIZES.contains(&size) && !(size_of::<T>()..=LARGEST_STRUCT).contains(&size) {
        return Err(fail(KENNING_ERROR_ARGUMENT, format_args!("a struct's `size` is {size}: set it to its sizeof")));
    }
    Ok(size)
}

/// A copy of a struct that starts with its size. Zero must suit every field, since it stands for those that an earlier
/// version lacks.
pub unsafe fn read_sized<T: Growing>(sized: *const T) -> Outcome<T> {
    // SAFETY: no more is read than its size.
    unsafe {
        let size = checked_size(sized)?;
        let (known, bytes) = (size.min(size_of::<T>()), sized.cast::<u8>());
        if array(bytes.add(known), size - known)?.iter().any(|&byte| byte != 0) {
            return Err(fail(
                KENNING_ERROR_ARGUMENT,
                "an option is set that this version of the library does not have",
            ));
        }
        let mut whole = MaybeUninit::<T>::zeroed();
        bytes.copy_to_nonoverlapping(whole.as_mut_ptr().cast(), known);
        Ok(whole.assume_init())
    }
}

/// A call that fills a struct that starts with its size. `make` runs only if it can, and its `size` is ignored.
pub unsafe fn describe<T: Growing>(
    client: Option<&mut KenningClient>,
    out: *mut T,
    make: impl FnOnce(&mut KenningClient) -> Outcome<T>,
) -> KenningStatus {
    call(client, |client| unsafe {
        write_sized(out, checked_size(out)?, &make(client)?);
        Ok(())
    })
}

/// Fills a struct whose `size` has been checked, and keeps that.
pub unsafe fn write_sized<T: Growing>(out: *mut T, size: usize, made: &T) {
    // SAFETY: no more is written than its size has room for.
    unsafe {
        ptr::copy_nonoverlapping(ptr::from_ref(made).cast::<u8>(), out.cast(), size.min(size_of::<T>()));
        out.cast::<usize>().write(size);
    }
}
