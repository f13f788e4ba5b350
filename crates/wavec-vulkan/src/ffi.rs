//! Vulkan's conventions for arrays, chains of structures and results.

use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::{iter, ptr};

use ash::vk::{self, TaggedStructure};

/// Statuses such as `INCOMPLETE` and `TIMEOUT` count as errors here.
pub type Result<T = ()> = std::result::Result<T, vk::Result>;

/// Where a command leaves a result.
pub type Out<'a, T> = &'a mut MaybeUninit<T>;

pub type Allocator<'a> = *const vk::AllocationCallbacks<'a>;

/// A null pointer gives no elements.
pub unsafe fn slice<'a, T>(first: *const T, count: impl TryInto<usize>) -> &'a [T] {
    match count.try_into() {
        Ok(count @ 1..) if !first.is_null() => std::slice::from_raw_parts(first, count),
        _ => &[],
    }
}

/// Elements that lie `stride` bytes apart.
pub unsafe fn strided<T: Copy>(first: *const T, count: u32, stride: u32) -> Vec<T> {
    let at = |index: usize| first.byte_add(index * stride as usize).read_unaligned();
    (0..count as usize).map(at).collect()
}

pub unsafe fn text(text: *const c_char) -> String {
    if text.is_null() { String::new() } else { CStr::from_ptr(text).to_string_lossy().into() }
}

/// As much of `text` as fits a fixed array.
pub fn fixed_text<const N: usize>(text: &str) -> [c_char; N] {
    let mut array = [0; N];
    array[..N - 1].iter_mut().zip(text.bytes()).for_each(|(to, from)| *to = from as c_char);
    array
}

/// The structures from `next` on.
pub unsafe fn chain<'a>(
    next: *const c_void,
) -> impl Iterator<Item = *mut vk::BaseOutStructure<'a>> {
    let present = |link: *mut vk::BaseOutStructure<'a>| (!link.is_null()).then_some(link);
    iter::successors(present(next.cast_mut().cast()), move |&link| present((*link).p_next))
}

unsafe fn link_of<T: TaggedStructure>(next: *const c_void) -> *mut T {
    chain(next)
        .find(|&link| (*link).s_type == T::STRUCTURE_TYPE)
        .map_or(ptr::null_mut(), <*mut _>::cast)
}

/// The structure of type `T` in the chain from `next` on.
pub unsafe fn extension<'a, T: TaggedStructure>(next: *const c_void) -> Option<&'a T> {
    link_of::<T>(next).as_ref()
}

pub unsafe fn extension_mut<'a, T: TaggedStructure>(next: *mut c_void) -> Option<&'a mut T> {
    link_of::<T>(next).as_mut()
}

/// Gives the number of `items` or, if there is an array, as many of them as it holds.
pub unsafe fn enumerate<T: Copy>(items: &[T], count: &mut u32, array: *mut T) -> Result {
    enumerate_with(items, count, array, |item, out| out.write(*item))
}

/// Likewise, for elements whose headers must stay.
pub unsafe fn enumerate_with<Item, T>(
    items: &[Item],
    count: &mut u32,
    array: *mut T,
    mut write: impl FnMut(&Item, *mut T),
) -> Result {
    if array.is_null() {
        *count = items.len() as u32;
        return Ok(());
    }
    *count = (items.len() as u32).min(*count);
    for (index, item) in items[..*count as usize].iter().enumerate() {
        write(item, array.add(index));
    }
    if (*count as usize) < items.len() { Err(vk::Result::INCOMPLETE) } else { Ok(()) }
}

/// The element of a table that a Vulkan enumerant numbers. An unknown one gives the first.
pub fn choose<T: Copy>(table: &[T], enumerant: i32) -> T {
    *table.get(enumerant as usize).unwrap_or(&table[0])
}

/// A pointer into memory that the host and the simulator share. Vulkan makes the application order
/// their accesses.
#[derive(Clone, Copy)]
pub struct HostPointer(pub *mut u8);

unsafe impl Send for HostPointer {}
unsafe impl Sync for HostPointer {}

impl HostPointer {
    pub fn at(self, offset: u64) -> Self {
        Self(self.0.wrapping_add(offset as usize))
    }

    pub unsafe fn write(self, bytes: &[u8]) {
        self.0.copy_from(bytes.as_ptr(), bytes.len());
    }
}
