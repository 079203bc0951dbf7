//! The GPU's background worker, and how backends use it. The `offload` crate has the design.

mod client;
mod process;
mod shared;
mod status;

use std::cell::Cell;

use offload::{Cause, Failure, Job, State};
use pgrx::PgSqlErrorCode::*;
use pgrx::{GucContext, GucRegistry, GucSetting, PostgresGucEnum, pg_sys};

use crate::pg::error::{self, Error};
use crate::pg::setting;

/// With this many jobs taking turns, the CPU is the quicker way.
const CROWD: usize = 32;

#[derive(Clone, Copy, PartialEq, PostgresGucEnum)]
enum Mode {
    #[name = c"off"]
    Off,
    #[name = c"auto"]
    Auto,
    #[name = c"require"]
    Require,
}

static MODE: GucSetting<Mode> = GucSetting::<Mode>::new(Mode::Auto);

/// Defines `graphhash.gpu` and, if the library is being preloaded, the worker.
pub fn define() {
    GucRegistry::define_enum_guc(
        c"graphhash.gpu",
        c"Sets when reranking and NSA use the GPU.",
        c"auto sends it large work, and falls back to the CPU. require sends it all that its kernels take, and raises an error if it fails.",
        &MODE,
        GucContext::Userset,
        setting::EXPLAINED,
    );
    // SAFETY: only the main thread touches the variable.
    if unsafe { pg_sys::process_shared_preload_libraries_in_progress } {
        shared::request();
        process::register();
    }
}

/// Whether to prepare a job for [`run`]. `is_large` is whether it stands to gain.
pub fn takes(is_large: bool) -> bool {
    match MODE.get() {
        Mode::Require => true,
        Mode::Auto if is_large => match shared::state() {
            Ok(State::Ready(_)) => true,
            Ok(_) => false,
            Err(failure) => {
                give_up(&failure);
                false
            }
        },
        Mode::Auto | Mode::Off => false,
    }
}

/// The job's output and the name of the device, or `None` if the CPU must do the work after all.
pub fn run(job: &Job) -> Option<(Vec<u64>, String)> {
    let crowd = if MODE.get() == Mode::Require { usize::MAX } else { CROWD };
    shared::state().and_then(|_| client::run(job, crowd)).inspect_err(give_up).ok()
}

/// Raises an error under `require`. Otherwise logs the reason, unless that has been done.
fn give_up(failure: &Failure) {
    thread_local! {
        static HAS_LOGGED: Cell<bool> = const { Cell::new(false) };
    }
    if MODE.get() == Mode::Require {
        let code = match failure.cause {
            Cause::NoWorker | Cause::NoDriver | Cause::NoDevice => {
                ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE
            }
            Cause::NoMemory => ERRCODE_OUT_OF_MEMORY,
            Cause::Busy => ERRCODE_INSUFFICIENT_RESOURCES,
            Cause::Device | Cause::Helper => ERRCODE_SYSTEM_ERROR,
        };
        Error::new(code, format!("could not use the GPU: {failure}"))
            .hint("With graphhash.gpu = auto, the CPU does the work instead.")
            .raise();
    }
    let is_news = if shared::exists() {
        shared::with_queue(|queue| queue.is_news(failure.cause))
    } else {
        !HAS_LOGGED.replace(true)
    };
    if is_news {
        log(failure);
    }
}

fn log(failure: &Failure) {
    error::log(format!("graphhash could not use the GPU: {failure}"));
}
