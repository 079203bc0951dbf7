//! The arguments that say what to compute: measures and their options.

use std::ffi::CStr;

use alignment::{Chosen, Measure, Options};
use pgrx::PgSqlErrorCode::*;
use pgrx::pg_sys::{self, Datum};

use crate::pg::array::elements;
use crate::pg::encoding::quote_from_server;
use crate::pg::error::{Error, OrRaise};
use crate::pg::fmgr::{Argument, Arguments};
use crate::pg::toast::Detoasted;

/// Far more than any valid options take.
const MAX_BYTES: usize = 1000;
const MAX_MEASURES: usize = 100;

/// The arguments `quantile` and `center`. Aggregates have no defaults, so they may be absent.
impl Argument for Options {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        let left = arguments.left();
        // SAFETY: the call has a `float8` and a `bool` here, or fewer.
        unsafe {
            let quantile = if left > 0 { f64::take(arguments) } else { 1.0 };
            Options::new(quantile, left > 1 && bool::take(arguments)).or_raise()
        }
    }
}

/// The arguments `measure` and `options`. An aggregate may lack the second.
impl Argument for Measure {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        /// An aggregate passes the same bytes with every row.
        #[derive(Default)]
        struct Last(Option<([Vec<u8>; 2], Measure)>);

        // SAFETY: the call has a `text` and perhaps a `jsonb` here. No function that takes a
        // measure keeps anything else.
        unsafe {
            let name = Detoasted::take(arguments);
            let options = (arguments.left() > 0).then(|| Detoasted::take(arguments));
            let given = [name.data(), options.as_ref().map_or(&[], Detoasted::data)];
            let Last(last) = arguments.state();
            if let Some((bytes, measure)) = last
                && *bytes == given
            {
                return *measure;
            }
            let options = options.as_ref().map_or_else(|| "{}".to_owned(), |given| json(given));
            let measure = Chosen::parse(&[text(name.datum())], &options).or_raise()[0].measure;
            *last = Some((given.map(<[u8]>::to_vec), measure));
            measure
        }
    }
}

/// The arguments `measures`, in which none means all, and `options`.
pub struct Measures(pub Vec<Chosen>);

impl Argument for Measures {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: the call has a `text[]` and a `jsonb` here.
        let (mut names, options) = unsafe {
            let array = Detoasted::take(arguments);
            let names = elements(&array).take(MAX_MEASURES + 1).map(|name| match name {
                Some(name) => text(name),
                None => {
                    Error::new(ERRCODE_NULL_VALUE_NOT_ALLOWED, "a measure must not be NULL").raise()
                }
            });
            (Vec::from_iter(names), json(&Detoasted::take(arguments)))
        };
        if names.len() > MAX_MEASURES {
            let message = format!("a report can have at most {MAX_MEASURES} measures");
            Error::new(ERRCODE_PROGRAM_LIMIT_EXCEEDED, message).raise();
        }
        if names.is_empty() {
            names.extend(Chosen::names().map(String::from));
        }
        Self(Chosen::parse(&names, &options).or_raise())
    }
}

/// # Safety
///
/// `options` must be `jsonb`.
unsafe fn json(options: &Detoasted) -> String {
    if options.data().len() > MAX_BYTES {
        let message = format!("options cannot take more than {MAX_BYTES} bytes");
        Error::new(ERRCODE_PROGRAM_LIMIT_EXCEEDED, message).raise();
    }
    // SAFETY: the output function takes a `jsonb`, and returns a terminated string.
    let printed =
        unsafe { pgrx::direct_function_call::<&CStr>(pg_sys::jsonb_out, &[Some(options.datum())]) };
    quote_from_server(printed.expect("a value prints as a string"))
}

/// As much of a text as a message should quote.
///
/// # Safety
///
/// `datum` must be `text`.
pub unsafe fn text(datum: Datum) -> String {
    // SAFETY: the caller passes `text`, of which the server makes a terminated copy.
    quote_from_server(unsafe { CStr::from_ptr(pg_sys::text_to_cstring(datum.cast_mut_ptr())) })
}
