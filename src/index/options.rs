//! The index's `WITH (...)` options. Only a build reads them; all else goes by the metapage.

use std::ffi::CStr;
use std::mem::offset_of;
use std::ptr;
use std::sync::OnceLock;

use buckets::scheme::{Form, FourierOptions};
use pgrx::PgSqlErrorCode::ERRCODE_INVALID_PARAMETER_VALUE;
use pgrx::pg_sys::relopt_type::{RELOPT_TYPE_ENUM, RELOPT_TYPE_INT, RELOPT_TYPE_REAL};
use pgrx::pg_sys::{self, Datum, Relation, relopt_enum_elt_def, relopt_kind, relopt_parse_elt};
use transport::Costs;

use crate::pg::error::{Error, OrRaise};
use crate::pg::guard::guard;

/// The values of `hash`.
const SORTED: i32 = 0;
const FOURIER: i32 = 1;

/// The values of `form`.
const LEARNED: i32 = 0;
const PLAIN: i32 = 1;

/// The default of every option but `hash`. It is out of range, so a user cannot give it.
const UNSET: i32 = -1;

static KIND: OnceLock<relopt_kind::Type> = OnceLock::new();

#[repr(C)]
struct Options {
    length_word: i32,
    hash: i32,
    form: i32,
    reals: [f64; REALS.len()],
    integers: [i32; INTEGERS.len()],
}

/// A numeric option: its name, description, least value and greatest value.
type Number<T> = (&'static CStr, &'static CStr, T, T);

const REALS: [Number<f64>; 4] = [
    (c"insert_cost", c"The insert_cost that codes are made for", 0.0, f32::MAX as f64),
    (c"delete_cost", c"The delete_cost that codes are made for", 0.0, f32::MAX as f64),
    (c"reach", c"The difference beyond which values have no similarity", 0.0, f32::MAX as f64),
    (
        c"bandwidth",
        c"The highest frequency, times the reach",
        *FourierOptions::BANDWIDTHS.start(),
        *FourierOptions::BANDWIDTHS.end(),
    ),
];
const INTEGERS: [Number<i32>; 2] = [
    (
        c"bits",
        c"The bits in a code",
        *FourierOptions::BITS.start() as i32,
        *FourierOptions::BITS.end() as i32,
    ),
    (c"seed", c"The seed of the frequencies and projections", 0, i32::MAX),
];

impl Options {
    /// Raises an error for values that are in range but make no sense.
    fn fourier(&self) -> Option<FourierOptions> {
        let reals = self.reals.map(|value| (value != f64::from(UNSET)).then_some(value));
        let integers = self.integers.map(|value| u32::try_from(value).ok());
        let invalid = |message: String| Error::new(ERRCODE_INVALID_PARAMETER_VALUE, message);

        if self.hash == SORTED {
            let real = reals.iter().position(Option::is_some).map(|at| REALS[at].0);
            let integer = integers.iter().position(Option::is_some).map(|at| INTEGERS[at].0);
            let form = (self.form != UNSET).then_some(c"form");
            if let Some(name) = form.or(real).or(integer) {
                invalid(format!("option {name:?} applies only to hash = 'fourier'"))
                    .hint(
                        "Remove the option: the sorted hash serves all costs and needs no tuning.",
                    )
                    .raise();
            }
            return None;
        }

        let ([insert_cost, delete_cost, reach, bandwidth], [bits, seed]) = (reals, integers);
        if reach == Some(0.0) {
            invalid("option \"reach\" must be greater than 0".into())
                .hint("Leave it out to have it scaled from the data.")
                .raise();
        }
        let default = FourierOptions::default();
        let options = FourierOptions {
            form: match self.form {
                LEARNED => Form::Learned,
                PLAIN => Form::Plain,
                _ => default.form,
            },
            insert_cost: insert_cost.unwrap_or(default.insert_cost),
            delete_cost: delete_cost.unwrap_or(default.delete_cost),
            reach,
            bandwidth: bandwidth.unwrap_or(default.bandwidth),
            bits: bits.unwrap_or(default.bits),
            seed: seed.map_or(default.seed, u64::from),
        };
        Costs::new(options.insert_cost, options.delete_cost).or_raise();
        Some(options)
    }
}

/// The options of the `fourier` hash, if `index` asks for that.
///
/// # Safety
///
/// `index` must be an open graphhash index.
pub unsafe fn fourier_options(index: Relation) -> Option<FourierOptions> {
    // SAFETY: an index's options are null, or a copy of what `parse` returned.
    let options = unsafe { (*index).rd_options.cast::<Options>().as_ref() };
    options?.fourier()
}

/// Registers the options, once in a process.
pub fn define_options() {
    KIND.get_or_init(|| {
        let member = |string_val, symbol_val| relopt_enum_elt_def { string_val, symbol_val };
        let hashes = Box::leak(Box::new([
            member(c"sorted".as_ptr(), SORTED),
            member(c"fourier".as_ptr(), FOURIER),
            member(ptr::null(), 0),
        ]));
        let forms = Box::leak(Box::new([
            member(c"learned".as_ptr(), LEARNED),
            member(c"plain".as_ptr(), PLAIN),
            member(ptr::null(), 0),
        ]));
        let lock = pg_sys::AccessExclusiveLock as pg_sys::LOCKMODE;
        // SAFETY: the strings and the lists, which the server keeps, are never freed.
        unsafe {
            let kind = pg_sys::add_reloption_kind();
            pg_sys::add_enum_reloption(
                kind,
                c"hash".as_ptr(),
                c"How graphs are divided among buckets".as_ptr(),
                hashes.as_mut_ptr(),
                SORTED,
                c"Valid values are \"sorted\" and \"fourier\".".as_ptr(),
                lock,
            );
            pg_sys::add_enum_reloption(
                kind,
                c"form".as_ptr(),
                c"Whether Fourier codes are fitted to the table".as_ptr(),
                forms.as_mut_ptr(),
                UNSET,
                c"Valid values are \"learned\" and \"plain\".".as_ptr(),
                lock,
            );
            for (name, about, min, max) in REALS {
                let (name, about) = (name.as_ptr(), about.as_ptr());
                pg_sys::add_real_reloption(kind, name, about, UNSET.into(), min, max, lock);
            }
            for (name, about, min, max) in INTEGERS {
                let (name, about) = (name.as_ptr(), about.as_ptr());
                pg_sys::add_int_reloption(kind, name, about, UNSET, min, max, lock);
            }
            kind
        }
    });
}

/// Where each option goes in [`Options`].
fn fields() -> Vec<relopt_parse_elt> {
    let field = |name: &CStr, kind, offset: usize| {
        let mut field = relopt_parse_elt::default();
        (field.optname, field.opttype, field.offset) = (name.as_ptr(), kind, offset as i32);
        field
    };
    let mut fields = vec![
        field(c"hash", RELOPT_TYPE_ENUM, offset_of!(Options, hash)),
        field(c"form", RELOPT_TYPE_ENUM, offset_of!(Options, form)),
    ];
    for (at, (name, ..)) in REALS.into_iter().enumerate() {
        let offset = offset_of!(Options, reals) + at * size_of::<f64>();
        fields.push(field(name, RELOPT_TYPE_REAL, offset));
    }
    for (at, (name, ..)) in INTEGERS.into_iter().enumerate() {
        let offset = offset_of!(Options, integers) + at * size_of::<i32>();
        fields.push(field(name, RELOPT_TYPE_INT, offset));
    }
    fields
}

pub unsafe extern "C-unwind" fn parse(options: Datum, validate: bool) -> *mut pg_sys::bytea {
    // SAFETY: the elements describe the fields of `Options`, so the result is null or one of those.
    unsafe {
        guard(|| {
            let kind = *KIND.get().expect("options are defined when the library loads");
            let (fields, size) = (fields(), size_of::<Options>());
            let count = fields.len() as i32;
            let parsed =
                pg_sys::build_reloptions(options, validate, kind, size, fields.as_ptr(), count);
            if validate && let Some(parsed) = parsed.cast::<Options>().as_ref() {
                parsed.fourier();
            }
            parsed.cast()
        })
    }
}
