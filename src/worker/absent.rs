//! The setting and the status function, in a build without the `gpu` feature.

use pgrx::{GucContext, GucRegistry, GucSetting, IntoDatum, PostgresGucEnum};

use crate::pg::fmgr::export;
use crate::pg::record::ResultSet;
use crate::pg::setting;

export!(graphhash_gpu_status);

/// `require` could never be met, and so is refused.
#[derive(Clone, Copy, PostgresGucEnum)]
enum Mode {
    #[name = c"off"]
    Off,
    #[name = c"auto"]
    Auto,
}

static MODE: GucSetting<Mode> = GucSetting::<Mode>::new(Mode::Auto);

pub fn define() {
    let (about, why) = (c"Has no effect.", c"graphhash was built without the GPU.");
    GucRegistry::define_enum_guc(
        c"graphhash.gpu",
        about,
        why,
        &MODE,
        GucContext::Userset,
        setting::EXPLAINED,
    );
}

fn graphhash_gpu_status(mut rows: ResultSet) {
    let [state, reason] =
        ["stopped", "graphhash was built without the GPU"].map(<&str>::into_datum);
    let none = 0_i64.into_datum();
    // SAFETY: the columns are three of `text` and three of `bigint`.
    unsafe { rows.push([state, None, reason, none, none, none]) };
}
