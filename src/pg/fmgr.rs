//! Exporting plain Rust functions under the version 1 calling convention.
//!
//! ```ignore
//! export!(node_count);
//!
//! fn node_count(matrix: Unread) -> i32 { ... }
//! ```
//!
//! Each parameter is an [`Argument`] and the result is pgrx's [`IntoDatum`], where `None` is NULL.
//! As in C, nothing but the install script says that the SQL types are the right ones.

use std::ffi::CStr;

use pgrx::pg_sys::{self, Datum, FunctionCallInfo, NullableDatum, Oid};
use pgrx::{FromDatum, IntoDatum, PgMemoryContexts, PgSqlErrorCode};

use super::error::Error;
use super::guard::guard;

/// Exports functions under their own names, for `AS 'MODULE_PATHNAME', 'name'`.
macro_rules! export {
    ($($name:ident),+ $(,)?) => {$(
        const _: () = {
            use pgrx::pg_sys::{Datum, FunctionCallInfo, Pg_finfo_record};

            #[unsafe(export_name = concat!("pg_finfo_", stringify!($name)))]
            extern "C" fn info() -> &'static Pg_finfo_record {
                &Pg_finfo_record { api_version: 1 }
            }

            #[unsafe(export_name = stringify!($name))]
            unsafe extern "C-unwind" fn entry(fcinfo: FunctionCallInfo) -> Datum {
                // SAFETY: the server passes the arguments that the install script declares.
                unsafe { $crate::pg::fmgr::invoke($name, fcinfo) }
            }
        };
    )+};
}
pub(crate) use export;

/// Runs `function` on the arguments in `fcinfo`, and turns unwinding into an SQL error.
///
/// # Safety
///
/// The server must be the direct caller, with arguments of the types that `function` takes.
#[inline]
pub unsafe fn invoke<P>(function: impl Function<P>, fcinfo: FunctionCallInfo) -> Datum {
    // SAFETY: no Rust frame above this one has a destructor for the error's longjmp to skip, and
    // the caller vouches for the arguments.
    unsafe {
        guard(|| {
            let result = function.apply(&mut Arguments { fcinfo, next: 0 });
            (*fcinfo).isnull = result.is_none();
            result.unwrap_or(Datum::null())
        })
    }
}

/// The arguments of a call in progress, taken from left to right.
pub struct Arguments {
    fcinfo: FunctionCallInfo,
    next: usize,
}

impl Arguments {
    /// The call itself.
    pub fn fcinfo(&self) -> FunctionCallInfo {
        self.fcinfo
    }

    /// How many arguments have been taken.
    pub fn position(&self) -> usize {
        self.next
    }

    /// How many have not.
    pub fn left(&self) -> usize {
        // SAFETY: `fcinfo` is valid throughout the call.
        unsafe { (*self.fcinfo).nargs as usize - self.next }
    }

    /// The last `count` arguments, to be taken out of turn.
    pub fn last(&self, count: usize) -> Self {
        Self { fcinfo: self.fcinfo, next: self.next + self.left() - count }
    }

    /// Takes an argument, which is `None` if it is NULL.
    #[inline]
    pub fn nullable(&mut self) -> Option<Datum> {
        let argument = self.peek();
        self.next += 1;
        (!argument.isnull).then_some(argument.value)
    }

    /// Takes an argument that must not be NULL.
    #[inline]
    pub fn datum(&mut self) -> Datum {
        self.nullable().unwrap_or_else(|| {
            let message = format!("argument {} must not be NULL", self.next);
            Error::new(PgSqlErrorCode::ERRCODE_NULL_VALUE_NOT_ALLOWED, message).raise()
        })
    }

    /// Takes an aggregate's state. In place of NULL, `new` makes one in the aggregate's memory.
    ///
    /// # Safety
    ///
    /// Within an aggregate, the argument must be NULL or a state of this type from an earlier call.
    /// The result must not outlive the call.
    pub unsafe fn aggregate_state<'a, T>(
        &mut self,
        aggregate: &str,
        new: impl FnOnce() -> T,
    ) -> &'a mut T {
        let mut memory = std::ptr::null_mut();
        // SAFETY: the caller vouches for the argument, and the aggregate's memory outlives the call.
        unsafe {
            if pg_sys::AggCheckCallContext(self.fcinfo, &mut memory) == 0 {
                let message = format!("this function can only be called by {aggregate}");
                Error::new(PgSqlErrorCode::ERRCODE_FEATURE_NOT_SUPPORTED, message).raise();
            }
            if let Some(state) = self.nullable() {
                return &mut *state.cast_mut_ptr();
            }
            PgMemoryContexts::For(memory).switch_to(|memory| {
                let state = memory.palloc_struct::<T>();
                state.write(new());
                &mut *state
            })
        }
    }

    /// What a function keeps from call to call, until its query's memory goes.
    ///
    /// # Safety
    ///
    /// The function must use `fn_extra` for nothing else, and the result must not outlive the call.
    pub unsafe fn state<'a, T: Default>(&self) -> &'a mut T {
        // SAFETY: the server calls our functions through their `FmgrInfo`, whose memory outlasts it.
        unsafe {
            let info = &mut *(*self.fcinfo).flinfo;
            if info.fn_extra.is_null() {
                let mut memory = PgMemoryContexts::For(info.fn_mcxt);
                info.fn_extra = memory.leak_and_drop_on_delete(T::default()).cast();
            }
            &mut *info.fn_extra.cast()
        }
    }

    /// The next argument, without taking it.
    #[inline]
    pub fn peek(&self) -> NullableDatum {
        // SAFETY: `fcinfo` is valid throughout the call, and ends in `nargs` arguments.
        unsafe { (*self.fcinfo).args.as_slice((*self.fcinfo).nargs as usize)[self.next] }
    }
}

/// A type that an exported function can take.
pub trait Argument {
    /// Takes the next argument.
    ///
    /// # Safety
    ///
    /// It must be of the matching SQL type, and the result must not outlive the call.
    unsafe fn take(arguments: &mut Arguments) -> Self;
}

impl<T: Argument> Argument for Option<T> {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        if arguments.peek().isnull {
            arguments.next += 1;
            return None;
        }
        // SAFETY: the caller's promise holds for `T` too.
        Some(unsafe { T::take(arguments) })
    }
}

/// The parameter of a function that reads none of its arguments.
pub struct NoArguments;

impl Argument for NoArguments {
    unsafe fn take(_: &mut Arguments) -> Self {
        Self
    }
}

/// A parameter through which an input function reports bad input. It takes no SQL argument.
pub struct InputErrors(*mut pg_sys::Node);

impl Argument for InputErrors {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: the call is in progress.
        Self(unsafe { (*arguments.fcinfo).context })
    }
}

impl InputErrors {
    /// The function's result. An error is raised, unless the caller has asked to be handed it.
    pub fn report(self, result: Result<Datum, Error>) -> Option<Datum> {
        // SAFETY: `self` does not outlive its call.
        result.map_err(|error| unsafe { error.save(self.0) }).ok()
    }
}

/// All that is unread of the buffer that a receive function gets. It holds exactly one value.
pub struct Message<'a>(pub &'a [u8]);

impl Argument for Message<'_> {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: the argument is a `StringInfo`, with `len` bytes that outlive the call.
        unsafe {
            let buffer = &mut *arguments.datum().cast_mut_ptr::<pg_sys::StringInfoData>();
            let bytes = std::slice::from_raw_parts(buffer.data.cast(), buffer.len as usize);
            let unread = &bytes[buffer.cursor as usize..];
            buffer.cursor = buffer.len;
            Self(unread)
        }
    }
}

/// An argument of type `internal`, which the server makes a pointer to a `T`.
impl<T> Argument for *mut T {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        arguments.datum().cast_mut_ptr()
    }
}

/// An argument as it comes, which may be TOASTed.
impl Argument for Datum {
    #[inline]
    unsafe fn take(arguments: &mut Arguments) -> Self {
        arguments.datum()
    }
}

macro_rules! scalar_arguments {
    ($($scalar:ty),+) => {$(
        impl Argument for $scalar {
            #[inline]
            unsafe fn take(arguments: &mut Arguments) -> Self {
                // SAFETY: the caller vouches for the type.
                unsafe { Self::from_datum(arguments.datum(), false) }.unwrap_or_default()
            }
        }
    )+};
}
scalar_arguments!(bool, i32, i64, f64, Oid, &CStr);

/// A Rust function whose parameters, `P`, are all [`Argument`]s.
pub trait Function<P> {
    /// Calls the function.
    ///
    /// # Safety
    ///
    /// As for [`Argument::take`], for each parameter.
    unsafe fn apply(self, arguments: &mut Arguments) -> Option<Datum>;
}

macro_rules! functions {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<Body, R, $first, $($rest),*> Function<($first, $($rest),*)> for Body
        where
            Body: FnOnce($first, $($rest),*) -> R,
            R: IntoDatum,
            $first: Argument,
            $($rest: Argument,)*
        {
            #[inline]
            unsafe fn apply(self, arguments: &mut Arguments) -> Option<Datum> {
                // SAFETY: the caller vouches for each argument.
                unsafe { self($first::take(arguments), $($rest::take(arguments)),*) }.into_datum()
            }
        }
        functions!($($rest)*);
    };
}
functions!(A B C D E F);
