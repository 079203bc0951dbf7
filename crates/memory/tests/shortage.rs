//! One test, since it takes the whole process's memory away.
#![allow(unsafe_code)]

use std::panic::catch_unwind;

use memory::{Allocator, Exhausted, SMALL, has_reserve, in_use};

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// Limits the process's writable memory. Unlike a limit on its address space, this also stops the
/// heaps that glibc has set aside for threads.
fn limit_data(bytes: libc::rlim_t) {
    let limit = libc::rlimit { rlim_cur: bytes, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the pointer is the variable's.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_DATA, &limit) }, 0);
}

#[test]
fn a_shortage_is_survived_and_noticed() {
    assert!(has_reserve(1));
    let before = in_use();
    let mut grown = vec![7_u8; 1000];

    limit_data(1);
    let refusal = catch_unwind(|| memory::filled(0_u8, SMALL / 2)).err();
    let served_after_refusal = has_reserve(1);
    grown.resize(SMALL / 2, 9);
    let zeros = vec![0_u8; SMALL / 2];
    let (served_after_loans, held) = (has_reserve(1), in_use());
    limit_data(libc::RLIM_INFINITY);

    assert!(refusal.is_some_and(|payload| payload.is::<Exhausted>()));
    assert!(served_after_refusal && !served_after_loans);
    assert!((SMALL..SMALL + 10_000).contains(&(held - before)));
    grown.resize(SMALL, 9);
    assert_eq!((&grown[..1000], &grown[1000..]), (&[7; 1000][..], &vec![9; SMALL - 1000][..]));
    assert!(zeros.iter().all(|&byte| byte == 0));
    drop((grown, zeros));

    // What was lent has come back, so nothing more is needed from the system.
    limit_data(1);
    let served = [has_reserve(1), has_reserve(2)];
    limit_data(libc::RLIM_INFINITY);
    assert_eq!(served, [true, false]);
    assert!(has_reserve(2));
    assert!(in_use() < before + 10_000);
}
