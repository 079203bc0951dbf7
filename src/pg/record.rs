//! Composite values: reading one, returning one, and returning a set of them.

use std::ptr;

use pgrx::PgSqlErrorCode::{ERRCODE_DATATYPE_MISMATCH, ERRCODE_FEATURE_NOT_SUPPORTED};
use pgrx::pg_sys::SetFunctionReturnMode::{SFRM_Materialize, SFRM_Materialize_Random};
use pgrx::pg_sys::{self, Datum, FunctionCallInfo, TupleDesc};
use pgrx::{PgMemoryContexts, PgTupleDesc};

use super::error::Error;
use super::fmgr::{Argument, Arguments};
use super::toast::Detoasted;

/// What the code takes a field of a composite type to be.
#[derive(Clone, Copy)]
pub enum Field {
    Varlena,
    Float8,
}

/// `float8` is passed by value on every platform that pgrx supports.
pub fn float8(datum: Datum) -> f64 {
    f64::from_bits(datum.value() as u64)
}

pub fn float8_datum(value: f64) -> Datum {
    value.to_bits().into()
}

/// Checks a row type against `layout`, since `ALTER TYPE` works on an extension's types too.
fn check_layout(descriptor: &PgTupleDesc, layout: &[Field]) {
    let matches = |(attribute, field): (&pg_sys::FormData_pg_attribute, &Field)| match field {
        Field::Varlena => attribute.attlen == -1,
        Field::Float8 => attribute.atttypid == pg_sys::FLOAT8OID,
    };
    if descriptor.len() != layout.len() || !descriptor.iter().zip(layout).all(matches) {
        altered();
    }
}

fn altered() -> ! {
    let message = "a row type of extension \"graphhash\" has been altered";
    Error::new(ERRCODE_DATATYPE_MISMATCH, message).raise()
}

/// The fields of a composite value, `None` where NULL. Varlenas point into `record`.
///
/// # Safety
///
/// `record` must be a composite value.
pub unsafe fn fields<const N: usize>(record: &Detoasted, layout: [Field; N]) -> [Option<Datum>; N] {
    let (mut values, mut nulls) = ([Datum::null(); N], [true; N]);
    // SAFETY: a composite datum is a tuple that names its own type, which has `N` attributes.
    unsafe {
        let header = record.datum().cast_mut_ptr::<pg_sys::HeapTupleHeaderData>();
        let datum = (*header).t_choice.t_datum;
        let descriptor = pg_sys::lookup_rowtype_tupdesc(datum.datum_typeid, datum.datum_typmod);
        let descriptor = PgTupleDesc::from_pg(descriptor);
        check_layout(&descriptor, &layout);
        let mut tuple = pg_sys::HeapTupleData {
            t_len: pgrx::varsize_4b(header.cast()) as u32,
            t_data: header,
            ..Default::default()
        };
        let (values, nulls) = (values.as_mut_ptr(), nulls.as_mut_ptr());
        pg_sys::heap_deform_tuple(&mut tuple, descriptor.as_ptr(), values, nulls);
    }
    std::array::from_fn(|i| (!nulls[i]).then_some(values[i]))
}

/// The row type that a function returns, in the current memory context. A scalar is one column.
///
/// # Safety
///
/// `fcinfo` must be a call in progress.
unsafe fn result_descriptor(fcinfo: FunctionCallInfo) -> TupleDesc {
    let (mut result_type, mut descriptor) = (pg_sys::Oid::INVALID, ptr::null_mut());
    // SAFETY: the caller passes a valid call.
    unsafe {
        match pg_sys::get_call_result_type(fcinfo, &mut result_type, &mut descriptor) {
            pg_sys::TypeFuncClass::TYPEFUNC_COMPOSITE => {}
            pg_sys::TypeFuncClass::TYPEFUNC_SCALAR => {
                descriptor = pg_sys::CreateTemplateTupleDesc(1);
                pg_sys::TupleDescInitEntry(descriptor, 1, ptr::null(), result_type, -1, 0);
            }
            _ => altered(),
        }
    }
    descriptor
}

/// A parameter through which a function returns a composite value. It takes no SQL argument.
pub struct ResultRow(TupleDesc);

impl Argument for ResultRow {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: the call is in progress.
        Self(unsafe { result_descriptor(arguments.fcinfo()) })
    }
}

impl ResultRow {
    /// A composite value with copies of `values`.
    ///
    /// # Safety
    ///
    /// Each value must be what `layout` says.
    pub unsafe fn form<const N: usize>(self, layout: [Field; N], mut values: [Datum; N]) -> Datum {
        // SAFETY: the descriptor lasts for the call, and is checked to describe the values.
        unsafe {
            check_layout(&PgTupleDesc::from_pg_unchecked(self.0), &layout);
            let mut nulls = [false; N];
            let tuple = pg_sys::heap_form_tuple(self.0, values.as_mut_ptr(), nulls.as_mut_ptr());
            pg_sys::HeapTupleHeaderGetDatum((*tuple).t_data)
        }
    }
}

/// A parameter through which a function returns a set of rows. It takes no SQL argument.
pub struct ResultSet {
    store: *mut pg_sys::Tuplestorestate,
    descriptor: TupleDesc,
}

impl Argument for ResultSet {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        let fcinfo = arguments.fcinfo();
        // SAFETY: `resultinfo` is used only once its tag is known, and what is stored in it is
        // allocated to last as long as the query.
        unsafe {
            let node = (*fcinfo).resultinfo;
            let allows = |mode| {
                pgrx::is_a(node, pg_sys::NodeTag::T_ReturnSetInfo)
                    && (*node.cast::<pg_sys::ReturnSetInfo>()).allowedModes & mode as i32 != 0
            };
            if !allows(SFRM_Materialize) {
                let message = "a set of rows cannot be returned in this context";
                Error::new(ERRCODE_FEATURE_NOT_SUPPORTED, message).raise();
            }
            let scrollable = allows(SFRM_Materialize_Random);

            let info = node.cast::<pg_sys::ReturnSetInfo>();
            let mut query_memory = PgMemoryContexts::For((*(*info).econtext).ecxt_per_query_memory);
            let set = query_memory.switch_to(|_| Self {
                store: pg_sys::tuplestore_begin_heap(scrollable, false, pg_sys::work_mem),
                descriptor: result_descriptor(fcinfo),
            });
            (*info).returnMode = SFRM_Materialize;
            (*info).setResult = set.store;
            (*info).setDesc = set.descriptor;
            set
        }
    }
}

impl ResultSet {
    /// Adds a copy of a row, in which `None` is NULL.
    ///
    /// # Safety
    ///
    /// The values must have the types of the function's declared columns.
    pub unsafe fn push<const N: usize>(&mut self, row: [Option<Datum>; N]) {
        let mut values = row.map(|value| value.unwrap_or(Datum::null()));
        let mut nulls = row.map(|value| value.is_none());
        // SAFETY: the store and descriptor last for the query; the caller vouches for the values.
        unsafe {
            assert_eq!((*self.descriptor).natts as usize, N);
            let (values, nulls) = (values.as_mut_ptr(), nulls.as_mut_ptr());
            pg_sys::tuplestore_putvalues(self.store, self.descriptor, values, nulls);
        }
    }
}
