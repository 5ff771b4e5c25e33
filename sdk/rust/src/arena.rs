//! The allocator. It takes back only the latest block: the host's reset after each call frees the rest.

use std::alloc::{GlobalAlloc, Layout};
use std::arch::wasm32::memory_grow;
use std::cell::{Cell, UnsafeCell};
use std::{ptr, slice};

const PAGE: usize = 1 << 16;

/// What a run can use without growing memory, which would cost the host a new instance.
const RESERVE: usize = 20 * PAGE;

/// The addresses from `top` to `end` are free. They lie beside the first bytes, so that a small run leaves the host
/// one stretch of memory to restore.
#[repr(C, align(1024))]
pub struct Arena {
    top: Cell<usize>,
    end: Cell<usize>,
    reserve: UnsafeCell<[u8; RESERVE]>,
}

// SAFETY: a plugin has one thread.
unsafe impl Sync for Arena {}

#[global_allocator]
pub static ARENA: Arena = Arena { top: Cell::new(0), end: Cell::new(0), reserve: UnsafeCell::new([0; RESERVE]) };

impl Arena {
    /// Starts on the reserve. Call it once.
    pub fn open(&self) {
        self.top.set(self.reserve.get() as usize);
        self.end.set(self.top.get() + RESERVE);
    }

    /// Returns the free space, in which a value can land before its length is known.
    #[inline]
    pub fn spare(&self) -> (*mut u8, usize) {
        (self.top.get() as *mut u8, self.end.get() - self.top.get())
    }

    /// Makes room for `len` bytes, and reports whether it could.
    #[cold]
    fn grow(&self, len: usize) -> bool {
        let pages = len.div_ceil(PAGE);
        let start = memory_grow::<0>(pages);
        if start == usize::MAX {
            return false;
        }
        if start * PAGE != self.end.get() {
            self.top.set(start * PAGE);
        }
        self.end.set((start + pages) * PAGE);
        true
    }

    /// Takes `len` bytes for the rest of the run.
    #[inline]
    fn take(&self, len: usize) -> *mut u8 {
        assert!(len <= self.spare().1 || self.grow(len), "out of memory");
        self.top.replace(self.top.get() + len) as *mut u8
    }

    /// Takes the `len` bytes that were offered to [`Self::spare`]. If they did not fit, `again` gets room for them.
    ///
    /// # Safety
    /// Nothing may have been allocated since the bytes were written, and `again` must write all of them.
    #[inline]
    pub unsafe fn claim(&self, len: usize, again: impl FnOnce(*mut u8)) -> &'static [u8] {
        let fits = len <= self.spare().1;
        let start = self.take(len);
        if !fits {
            again(start);
        }
        // SAFETY: the bytes are written, and are never handed out again.
        unsafe { slice::from_raw_parts(start, len) }
    }

    /// Returns one text after the other.
    #[inline(always)] // so that the copy of a literal is a few stores
    pub fn join(&self, a: &str, b: &str) -> &'static str {
        let len = a.len() + b.len();
        let start = self.take(len);
        // SAFETY: the block is new and has room for both, and two texts in UTF-8 make one.
        unsafe {
            ptr::copy_nonoverlapping(a.as_ptr(), start, a.len());
            ptr::copy_nonoverlapping(b.as_ptr(), start.add(a.len()), b.len());
            str::from_utf8_unchecked(slice::from_raw_parts(start, len))
        }
    }

    fn is_latest(&self, block: *mut u8, layout: Layout) -> bool {
        block as usize + layout.size() == self.top.get()
    }
}

// SAFETY: blocks are cut from pages that nothing else owns, and only a freed one is cut again.
unsafe impl GlobalAlloc for Arena {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let most = layout.size() + (layout.align() - 1);
        if most > self.spare().1 && !self.grow(most) {
            return ptr::null_mut();
        }
        let start = self.top.get().next_multiple_of(layout.align());
        self.top.set(start + layout.size());
        start as *mut u8
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if self.is_latest(block, layout) {
            self.top.set(block as usize);
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if self.is_latest(block, layout) && size <= layout.size() + self.spare().1 {
            self.top.set(block as usize + size);
            return block;
        }
        // SAFETY: the caller vouches for the layout, and the new block does not overlap the old.
        unsafe {
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                ptr::copy_nonoverlapping(block, moved, size.min(layout.size()));
            }
            moved
        }
    }
}
