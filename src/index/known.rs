//! The distances of the row that a scan returned last, so that the select list need not solve it again.
//!
//! The executor does not pass them on. It calls the operator, which finds them here by its operands.

use std::any::Any;
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::rc::{Rc, Weak};

use pgrx::pg_sys::Datum;

use crate::pg::toast_cache::identity;

pub struct Known {
    /// The row's value, as it is stored. While the scan lasts, no other can get its TOAST pointer.
    value: Vec<u8>,
    query: Rc<dyn Any>,
    distances: Vec<f64>,
}

thread_local! {
    static LAST: ManuallyDrop<RefCell<Weak<Known>>> =
        const { ManuallyDrop::new(RefCell::new(Weak::new())) };
}

impl Known {
    /// They are known until the result is dropped, or another row's take their place.
    ///
    /// # Safety
    ///
    /// `value` must be a varlena.
    pub unsafe fn offer(value: Datum, query: Rc<dyn Any>, distances: Vec<f64>) -> Option<Rc<Self>> {
        // SAFETY: the caller makes the same promise.
        let value = memory::copied(unsafe { identity(value) }?);
        let known = Rc::new(Self { value, query, distances });
        LAST.with(|last| last.replace(Rc::downgrade(&known)));
        Some(known)
    }

    /// # Safety
    ///
    /// `value` must be a varlena.
    #[inline]
    pub unsafe fn of(value: Datum) -> Option<Rc<Self>> {
        let last = LAST.with(|last| last.borrow().upgrade());
        // SAFETY: the caller makes the same promise.
        last.filter(|known| unsafe { identity(value) } == Some(&known.value))
    }

    /// `position` finds an ORDER BY key in the scan's query. The greatest float may stand for more.
    pub fn distance<Q: 'static>(&self, position: impl FnOnce(&Q) -> Option<usize>) -> Option<f64> {
        let at = position(self.query.downcast_ref()?)?;
        self.distances.get(at).copied().filter(|&distance| distance < f64::MAX)
    }
}
