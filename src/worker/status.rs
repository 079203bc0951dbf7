//! `graphhash_gpu_status()`.

use offload::{Cause, State};
use pgrx::IntoDatum;

use super::shared;
use crate::pg::fmgr::export;
use crate::pg::record::ResultSet;

export!(graphhash_gpu_status);

fn graphhash_gpu_status(mut rows: ResultSet) {
    let (state, device, reason) = match shared::state() {
        Ok(State::Ready(device)) => ("ready", Some(device), None),
        Ok(_) => ("starting", None, None),
        Err(failure) => {
            let state = match failure.cause {
                Cause::NoWorker => "stopped",
                Cause::NoDriver | Cause::NoDevice => "unavailable",
                _ => "restarting",
            };
            (state, None, Some(failure.to_string()))
        }
    };
    let counts = shared::exists().then(|| {
        shared::with_queue(|q| [q.header.jobs_done, q.header.jobs_failed, q.jobs() as u64])
    });
    let [done, failed, active] = counts.unwrap_or_default().map(|n| (n as i64).into_datum());
    let row = [state.into_datum(), device.into_datum(), reason.into_datum(), done, failed, active];
    // SAFETY: the columns are three of `text` and three of `bigint`.
    unsafe { rows.push(row) };
}
