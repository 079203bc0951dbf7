//! Rust's heap: its allocator, and a memory context named `graphhash` that reports its size.
//!
//! The heap cannot be in the server's contexts, since other threads allocate too. So the context
//! is an empty one whose statistics are replaced.

use std::ffi::c_void;
use std::io::Write;

use pgrx::pg_sys::{self, MemoryContext, MemoryContextCounters, MemoryStatsPrintFunc};

use super::context;

#[global_allocator]
static ALLOCATOR: memory::Allocator = memory::Allocator;

/// glibc returns free memory to the system once it exceeds twice the largest block ever freed. A
/// search frees some hundreds of kilobytes, and the next would spend a tenth of its time on page
/// faults. Freeing one larger block raises that limit, as any sort in the session would.
pub fn keep_freed_memory() {
    let mut block = Vec::<u8>::new();
    let _ = block.try_reserve_exact(1 << 20);
    std::hint::black_box(block);
}

/// A server with assertions has one more method, at the end. It accepts a library that was built
/// with the headers of a server without them, whose bindings lack that method.
#[repr(C)]
struct Methods {
    in_bindings: pg_sys::MemoryContextMethods,
    check: extern "C" fn(MemoryContext),
}

extern "C" fn check_nothing(_: MemoryContext) {}

pub fn show_in_contexts() {
    let context = context::lasting(c"graphhash", 1024);
    // SAFETY: the context is never deleted, and has its own kind's methods for all else.
    unsafe {
        let in_bindings =
            pg_sys::MemoryContextMethods { stats: Some(report), ..*(*context).methods };
        let methods = Box::new(Methods { in_bindings, check: check_nothing });
        (*context).methods = Box::into_raw(methods).cast();
    }
}

/// The server also calls this when it has run out of memory, so it allocates nothing.
unsafe extern "C-unwind" fn report(
    context: MemoryContext,
    print: MemoryStatsPrintFunc,
    state: *mut c_void,
    totals: *mut MemoryContextCounters,
    to_stderr: bool,
) {
    let (bytes, mut line) = (memory::in_use(), [0; 80]);
    let _ = write!(&mut line[..], "{bytes} total outside the server's allocator");
    // SAFETY: the arguments are the server's, and the line is too short to fill its zeros. Nothing
    // here has a destructor for an error to skip.
    unsafe {
        if let Some(print) = print {
            print(context, state, line.as_ptr().cast(), to_stderr);
        }
        if let Some(totals) = totals.as_mut() {
            totals.totalspace += bytes;
        }
    }
}
