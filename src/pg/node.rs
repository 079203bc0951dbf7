//! Making expressions, in the current memory context. None of them has a collation.

use pgrx::pg_sys::{self, Node, Oid};
use pgrx::{AllocatedByRust, PgBox};

use super::list;
use super::record::float8_datum;

pub fn float8_constant(value: f64) -> *mut Node {
    let (kind, value) = (pg_sys::FLOAT8OID, float8_datum(value));
    // SAFETY: the length and the passing by value are the type's.
    unsafe { pg_sys::makeConst(kind, -1, Oid::INVALID, 8, value, false, true).cast() }
}

/// # Safety
///
/// `node` must be one of the server's.
pub unsafe fn copy(node: *mut Node) -> *mut Node {
    // SAFETY: the caller makes the same promise.
    unsafe { pg_sys::copyObjectImpl(node.cast()).cast() }
}

/// # Safety
///
/// The arguments must be expressions of the types that `function` takes.
pub unsafe fn call(function: Oid, arguments: impl IntoIterator<Item = *mut Node>) -> *mut Node {
    let (none, form) = (Oid::INVALID, pg_sys::CoercionForm::COERCE_EXPLICIT_CALL);
    // SAFETY: the caller makes the same promise.
    unsafe {
        let (result, arguments) = (pg_sys::get_func_rettype(function), list::of(arguments));
        pg_sys::makeFuncExpr(function, result, arguments, none, none, form).cast()
    }
}

/// # Safety
///
/// The operands must be expressions of the types that `operator` takes.
pub unsafe fn operator(operator: Oid, left: *mut Node, right: *mut Node) -> *mut Node {
    // SAFETY: the caller makes the same promise.
    unsafe {
        let (none, result) = (Oid::INVALID, pg_sys::get_op_rettype(operator));
        let node =
            pg_sys::make_opclause(operator, result, false, left.cast(), right.cast(), none, none);
        pg_sys::set_opfuncid(node.cast());
        node.cast()
    }
}

/// # Safety
///
/// `record` must be an expression of a composite type, whose field `number` is of `kind`.
pub unsafe fn field(record: *mut Node, number: i16, kind: Oid) -> *mut Node {
    // SAFETY: the tag is the type's.
    let mut node = unsafe {
        PgBox::<pg_sys::FieldSelect, AllocatedByRust>::alloc_node(pg_sys::NodeTag::T_FieldSelect)
    };
    (node.arg, node.fieldnum, node.resulttype, node.resulttypmod) =
        (record.cast(), number, kind, -1);
    node.into_pg().cast()
}

/// # Safety
///
/// `node` must be one of the server's, of this very type.
pub unsafe fn shallow_copy<T: Copy>(node: *mut T) -> *mut T {
    // SAFETY: the caller vouches for one, and the other is new.
    unsafe {
        let copy = PgBox::<T>::alloc().into_pg();
        copy.write(*node);
        copy
    }
}
