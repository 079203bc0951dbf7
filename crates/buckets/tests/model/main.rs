//! A model of a server around the index: concurrent sessions, a standby and crashes.
//!
//! Seeds decide everything, the order of the threads too, so a failure repeats.

mod data;
mod exchange;
mod graphs;
mod matrices;
mod memory;
mod oracle;
mod server;
mod strings;
mod table;
mod turns;

use std::cell::{Cell, RefCell};
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicUsize, Ordering};

use buckets::scheme::Frontier;
use buckets::scheme::{Form, NodeMatrix};
use buckets::store::Region;
use buckets::{Error, Index, Pages};
use bytemuck::bytes_of;
use ndarray::Array2;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use data::Data;
use matrices::{Graph, Matrices, Spread};
use memory::{Memory, State, alone};
use oracle::Request;
use server::{Server, Session};
use strings::Strings;
use table::{Event, Position};
use turns::Process;

/// What a primary did, from the end of its build.
struct History<D: Data> {
    primary: Server<D>,
    start: Position,
}

impl<D: Data> History<D> {
    /// Three writers insert `rows` in all, while others delete, vacuum, search and check.
    fn of_mixed_load(data: D, rows: usize, seed: u64) -> Self {
        println!("{data:?}, seed {seed}");
        Self::continuing(Server::build(data, rows / 4 * (seed % 2) as usize, seed), rows, seed)
    }

    fn continuing(primary: Server<D>, rows: usize, seed: u64) -> Self {
        let start = primary.now();

        let rows_left = AtomicUsize::new(rows);
        let take_row = || {
            let less = |left: usize| left.checked_sub(1);
            let taken = rows_left.fetch_update(Ordering::Relaxed, Ordering::Relaxed, less);
            taken.is_ok()
        };
        let is_running = || rows_left.load(Ordering::Relaxed) > 0;
        let write = |session: &mut Session<D>| {
            while take_row() {
                session.insert(1);
            }
        };
        let vacuum = |session: &mut Session<D>| {
            // Deletes keep pace with inserts, not with vacuums, so that the index can grow.
            let mut due = rows;
            while is_running() {
                if rows_left.load(Ordering::Relaxed) < due {
                    due = due.saturating_sub(rows / 12);
                    session.delete_some();
                }
                session.vacuum();
            }
        };
        let read = |session: &mut Session<D>| {
            while is_running() {
                session.search_or_check();
            }
        };

        type Role<'a, D> = &'a (dyn Fn(&mut Session<D>) + Sync);
        let roles: [Role<D>; 6] = [&write, &write, &write, &vacuum, &read, &read];
        let processes = roles.into_iter().zip(seed << 8..).map(|(role, seed)| {
            let primary = &primary;
            Box::new(move |interleave: &dyn Fn(_)| role(&mut primary.connect(seed, interleave)))
                as Process
        });
        turns::interleave(seed, processes.collect());
        Self { primary, start }
    }

    fn replay(&self, end: Position) -> State {
        let mut state = State::default();
        for change in &self.primary.storage.state().log[..end] {
            state.apply(change.clone());
        }
        state
    }

    /// Searches a standby, which takes no notice of the primary's locks, until it has caught up.
    fn search_standby(&self, seed: u64) {
        let (data, table) = (self.primary.data, self.primary.table().clone());
        let standby = Server::new(data, self.replay(self.start), table);
        let log = &self.primary.storage.state().log;
        let rng = RefCell::new(SmallRng::seed_from_u64(seed));
        let replay_some = |_| {
            let (mut state, mut rng) = (standby.storage.state(), rng.borrow_mut());
            let count = match rng.random_range(0..200) {
                0 => rng.random_range(0..300),
                1..40 => rng.random_range(1..4),
                _ => 0,
            };
            for change in log[state.log.len()..].iter().take(count) {
                state.apply(change.clone());
            }
        };
        let mut session = standby.connect(seed, &replay_some);
        while standby.now() < log.len() {
            session.search_or_check();
        }
    }

    /// Recovers from a crash that cut the log at `end`, and carries on.
    fn crash_at(&self, end: Position) {
        println!("crash at {end}");
        // Neither the file's length nor the free-space map is logged: each may be from any time.
        let (mut state, mut rng) = (self.replay(end), SmallRng::seed_from_u64(end as u64));
        state.grow(state.pages.len() + rng.random_range(0..3));
        if rng.random() {
            let blocks = 0..state.pages.len() as u32 + 5;
            let claims = blocks.map(|block| (block, [32, 2048, 8160][rng.random_range(0..3)]));
            state.room = claims.collect();
        }

        let table = self.primary.table().recovered(end);
        let server = Server::new(self.primary.data, state, table);
        let mut session = server.connect(end as u64, &alone);
        session.check();
        session.insert(3);
        session.vacuum();
        session.search();
        session.assert_nothing_has_leaked();
    }

    /// Puts the history through a standby and through crashes, then audits the primary.
    fn verify(&self, standbys: u64, crashes: usize) {
        (0..standbys).for_each(|seed| self.search_standby(seed));
        let end = self.primary.now();
        let stride = (end - self.start).div_ceil(crashes);
        (self.start..end).step_by(stride).for_each(|end| self.crash_at(end));

        let mut session = self.primary.connect(0, &alone);
        session.check();
        session.assert_nothing_has_leaked();
    }
}

impl<D: Data> Session<'_, D> {
    fn search_or_check(&mut self) {
        if self.rng.random_ratio(1, 12) {
            self.check();
        } else {
            self.search();
        }
    }
}

#[test]
fn long_chains_and_a_long_directory_survive_mixed_load() {
    for seed in 0..4 {
        History::of_mixed_load(Matrices::clustered(1024), 500, seed).verify(3, 3);
    }
}

#[test]
fn buckets_that_share_directory_pages_survive_mixed_load() {
    for (width, rows, seed) in [(4, 3000, 0), (16, 3000, 1), (64, 2000, 2), (400, 1000, 3)] {
        History::of_mixed_load(Matrices::clustered(width), rows, seed).verify(1, 3);
    }
}

#[test]
fn degenerate_data_survives_mixed_load() {
    for spread in [Spread::Duplicates, Spread::Nulls, Spread::WildScales] {
        for (width, rows, seed) in [(5, 1000, 0), (1024, 200, 1)] {
            History::of_mixed_load(Matrices::new(width, spread), rows, seed).verify(1, 2);
        }
    }
}

#[test]
fn fourier_tables_survive_mixed_load() {
    for (spread, width, rows, seed) in [
        (Spread::Clustered, 4, 1500, 0),
        (Spread::Clustered, 20, 600, 1),
        (Spread::Duplicates, 5, 600, 2),
        (Spread::Nulls, 5, 1200, 3),
        (Spread::WildScales, 5, 600, 5),
    ] {
        let data = Matrices::new(width, spread).fourier(Form::Plain);
        History::of_mixed_load(data, rows, seed).verify(2, 4);
    }
}

#[test]
fn learned_codes_survive_mixed_load() {
    for (spread, width, seed) in [
        (Spread::Clustered, 5, 0),
        (Spread::Clustered, 130, 1),
        (Spread::Duplicates, 4, 2),
        (Spread::WildScales, 5, 3),
    ] {
        let primary = Server::build(Matrices::new(width, spread).fourier(Form::Learned), 350, seed);
        History::continuing(primary, 600, seed).verify(2, 4);
    }
}

#[test]
fn a_crash_after_any_change_loses_no_row_and_no_page() {
    let primary = Server::build(Matrices::clustered(1024), 45, 0);
    let start = primary.now();
    let mut session = primary.connect(1, &alone);
    session.insert(8);
    let split = session.shape();
    assert_eq!((split.buckets, split.directory_pages), (2, 2));
    // The first vacuum edits pages in place, the second rewrites buckets, the third drops one.
    for share in [0.1, 0.6, 1.0] {
        session.delete(|rng, _| rng.random_bool(share));
        session.vacuum();
    }
    drop(session);
    History { primary, start }.verify(20, usize::MAX);
}

/// Does `work` again and again from one state, each time stopping it at a later step at which it
/// holds no lock, while another session frees pages, reuses them and splits buckets.
fn interrupt_everywhere<D: Data>(data: D, work: impl Fn(&mut Session<D>)) {
    interrupt_everywhere_in(Server::build(data, 0, 0), work);
}

fn interrupt_everywhere_in<D: Data>(base: Server<D>, work: impl Fn(&mut Session<D>)) {
    let mut session = base.connect(0, &alone);
    session.insert(300);
    // This leaves vacant slots ahead of buckets that will split. Fourier buckets would only thin.
    if session.index.scheme.name() == "sorted" {
        session.delete_all_but(8);
        session.vacuum();
        let shape = session.shape();
        assert!(shape.buckets < shape.directory_pages);
    }
    session.delete(|rng, _| rng.random_ratio(1, 20));

    for stop in (0..12).chain((12..).step_by(17)) {
        println!("stop at {stop}");
        let state = base.storage.state().clone();
        let (server, steps) = (Server::new(base.data, state, base.table().clone()), Cell::new(0));
        let interrupt = |_| {
            if server.storage.state().locked.is_empty() && steps.replace(steps.get() + 1) == stop {
                let mut other = server.connect(1, &alone);
                other.vacuum();
                other.insert(120);
            }
        };
        work(&mut server.connect(2, &interrupt));
        server.connect(3, &alone).assert_nothing_has_leaked();
        if steps.get() <= stop {
            break;
        }
    }
}

#[test]
fn a_scan_that_stalls_anywhere_sees_each_row_once() {
    interrupt_everywhere(Matrices::clustered(1024), |session| {
        session.search_for(Request::EVERY_ROW, usize::MAX)
    });
}

#[test]
fn a_probe_of_fourier_tables_that_stalls_anywhere_sees_each_row_once() {
    for candidates in [0, 3].map(NonZeroU32::new) {
        interrupt_everywhere(Matrices::clustered(8).fourier(Form::Plain), |session| {
            let order = Some(session.some_goal());
            session.search_for(Request { order, candidates, ..Request::EVERY_ROW }, usize::MAX);
        });
    }
}

#[test]
fn a_ranking_of_learned_codes_that_stalls_anywhere_sees_each_row_once() {
    // Its one bucket is nearly full, so the other session splits it.
    let base = Server::build(Matrices::clustered(8).fourier(Form::Learned), 130, 0);
    interrupt_everywhere_in(base, |session| {
        let (order, candidates) = (Some(session.some_goal()), NonZeroU32::new(3));
        session.search_for(Request { order, candidates, ..Request::EVERY_ROW }, usize::MAX);
    });
}

#[test]
fn a_writer_that_stalls_anywhere_disturbs_nobody() {
    interrupt_everywhere(Matrices::clustered(1024), |session| {
        // One more than a bucket holds, so that there is a split.
        let graph = session.server.data.any(&mut session.rng);
        (0..49).for_each(|_| session.insert_value(Some(graph.clone()), Event::Committed));
    });
}

#[test]
fn a_build_gives_the_same_answers_however_little_memory_it_has() {
    let spreads = [Spread::Clustered, Spread::Duplicates, Spread::Nulls, Spread::WildScales];
    let sorted = spreads.map(|spread| (Matrices::new(16, spread), 500_000));
    let fourier = [Form::Plain, Form::Learned]
        .map(|form| spreads.map(|spread| (Matrices::new(4, spread).fourier(form), 100_000)));
    for ((data, little), seed) in sorted.into_iter().chain(fourier.concat()).zip(0..) {
        for memory in [0, little, usize::MAX] {
            let (server, files) = Server::build_within(memory, data, 3000, seed);
            assert_eq!(files > 0, memory < usize::MAX);
            let mut session = server.connect(seed, &alone);
            session.check();
            (0..8).for_each(|_| session.search());
            session.assert_nothing_has_leaked();
        }
    }
}

#[test]
fn a_build_writes_the_same_pages_with_threads_as_without() {
    fn compare<D: Data>(data: D, rows: usize, memory: usize) {
        let [alone, threaded] = [false, true].map(|is_threaded| {
            let server = Server::build_with(memory, is_threaded, data, rows, 0).0;
            server.storage.state().pages.clone()
        });
        assert_eq!(alone.len(), threaded.len());
        assert!(
            alone.iter().zip(&threaded).all(|(a, b)| bytes_of(&**a) == bytes_of(&**b)),
            "{data:?}"
        );
    }
    compare(Matrices::clustered(16), 8000, usize::MAX);
    compare(Matrices::clustered(256), 3000, 3_000_000);
    compare(Matrices::clustered(8).fourier(Form::Learned), 6000, usize::MAX);
    compare(graphs::Graphs, 4000, usize::MAX);
    compare(Strings, 1000, usize::MAX);
}

/// Every bucket is split, and moves to another directory page, after the scan has read the covers.
#[test]
fn a_scan_misses_nothing_when_rows_leave_a_page_that_it_has_not_opened() {
    let base = Server::build(Strings, 0, 0);
    let string = |length: usize| Some(vec![1; length].into());
    let mut session = base.connect(0, &alone);
    (0..600).for_each(|step| session.insert_value(string(step), Event::Committed));
    assert!(session.shape().directory_pages > 3);
    for stop in (0..400).step_by(7) {
        let state = base.storage.state().clone();
        let (server, steps) = (Server::new(base.data, state, base.table().clone()), Cell::new(0));
        let interrupt = |_| {
            if server.storage.state().locked.is_empty() && steps.replace(steps.get() + 1) == stop {
                // The nearest buckets are spared, or finding one gone would send the scan round again.
                let mut other = server.connect(1, &alone);
                (0..400).for_each(|step| {
                    other.insert_value(string(450 + step % 150), Event::Committed)
                });
            }
        };
        let request = Request { order: Some(Vec::new()), ..Request::EVERY_ROW };
        server.connect(2, &interrupt).search_for(request, usize::MAX);
    }
}

#[test]
fn a_search_opens_few_directory_pages_whether_the_index_was_built_or_grown() {
    for built in [3000, 0] {
        let server = Server::build(Strings, built, 0);
        let mut session = server.connect(1, &alone);
        session.insert(3000 - built);
        let (store, mut buckets, mut seen) = (&session.index.store, 0, 0);
        store.read_directory(|_| buckets += 1).unwrap();
        // Strings of 100 to 115 bytes are a quarter of them all.
        let mut rank = |region: &Region<&[u8]>| {
            let [low, high, _]: [u32; 3] = bytemuck::cast(region.header);
            seen += 1;
            (if (low..=high).contains(&107) { 0.0 } else { f64::INFINITY }, ())
        };
        let mut frontier = Frontier::new(store, true, &mut rank).unwrap();
        let mut opened = 0;
        while frontier.floor().is_finite() {
            opened += u64::from(frontier.pop(store, &mut rank).unwrap().is_none());
        }
        let pages = session.shape().directory_pages;
        assert!((1..=pages / 5).contains(&opened), "{opened} of {pages} pages");
        assert!(seen < buckets, "{seen} regions for {buckets} buckets");
    }
}

#[test]
fn a_writer_forgets_an_index_that_has_been_rebuilt() {
    let [old, new] =
        [(2000, 0), (0, 1)].map(|(rows, seed)| Server::build(Matrices::clustered(16), rows, seed));
    let [mut before, mut after] = [&old, &new].map(|server| server.connect(2, &alone));
    before.insert(10);
    after.writer = before.writer;
    after.insert(10);
    after.check();
}

#[test]
fn the_size_stays_level_over_rounds_of_delete_vacuum_and_reload() {
    for share in [0.3, 0.9] {
        let server = Server::build(Matrices::clustered(16), 0, 0);
        let mut session = server.connect(1, &alone);
        let mut round = || {
            let live = server.table().live(server.now()).len();
            for _ in live..2000 {
                let value = server.data.value(&mut session.rng);
                session.insert_value(value, Event::Committed);
            }
            session.delete(|rng, _| rng.random_bool(share));
            session.vacuum();
            session.index.store.pages.count()
        };
        let sizes = [(); 10].map(|()| round());
        assert!(sizes[9] <= sizes[0] * 5 / 4, "{share}: {sizes:?}");
    }
}

/// An index of 900 rows that has lost five in six, evenly. Its buckets are long, or else share
/// directory pages.
fn thinned(width: usize) -> Server<Matrices> {
    let server = Server::build(Matrices::clustered(width), 900, 0);
    server.connect(1, &alone).delete(|rng, _| rng.random_ratio(5, 6));
    server
}

#[test]
fn a_vacuum_merges_small_buckets_and_a_crash_meanwhile_loses_nothing() {
    for width in [1024, 100] {
        let primary = thinned(width);
        let (start, mut session) = (primary.now(), primary.connect(1, &alone));
        let before = session.shape().buckets;
        session.vacuum();
        let after = session.shape().buckets;
        assert!(after <= before / 2, "{after} of {before} buckets are left");
        drop(session);
        History { primary, start }.verify(10, 60);
    }
}

#[test]
fn a_scan_that_stalls_while_buckets_are_merged_sees_each_row_once() {
    let base = thinned(1024);
    for stop in (0..200).step_by(3) {
        let state = base.storage.state().clone();
        let (server, steps) = (Server::new(base.data, state, base.table().clone()), Cell::new(0));
        let interrupt = |_| {
            if server.storage.state().locked.is_empty() && steps.replace(steps.get() + 1) == stop {
                server.connect(3, &alone).vacuum();
            }
        };
        server.connect(2, &interrupt).search_for(Request::EVERY_ROW, usize::MAX);
    }
}

#[test]
fn the_directory_stays_short_as_the_data_drifts() {
    let server = Server::build(Matrices::clustered(1024), 0, 0);
    let start = server.now();
    let mut session = server.connect(1, &alone);
    let mut lengths = Vec::new();
    for round in 0..12 {
        for step in 0..120 {
            let graph = Array2::from_elem((1, 1024), (120 * round + step) as f32);
            session.insert_value(Some(graph.into()), Event::Committed);
        }
        let oldest = (120 * round) as f32;
        session.delete(|_, value| value.as_ref().is_some_and(|graph| graph[(0, 0)] < oldest));
        session.vacuum();
        lengths.push(session.shape().directory_pages);
    }
    assert!(lengths[11] <= 2 * lengths[1], "{lengths:?}");
    drop(session);
    History { primary: server, start }.verify(3, 3);
}

#[test]
fn a_scan_misses_nothing_when_the_directory_page_ahead_of_it_moves() {
    for stop in 0..12 {
        let server = Server::build(Matrices::clustered(1024), 0, 0);
        let mut session = server.connect(1, &alone);
        for step in 0..200 {
            let graph = Array2::from_elem((1, 1024), step as f32);
            session.insert_value(Some(graph.into()), Event::Committed);
        }
        // The first bucket is spared, or finding it gone would send the scan round again.
        let is_doomed = |graph: &Graph| (50.0..170.0).contains(&graph[(0, 0)]);
        session.delete(|_, value| value.as_ref().is_some_and(is_doomed));

        let steps = Cell::new(0);
        let interrupt = |_| {
            if server.storage.state().locked.is_empty() && steps.replace(steps.get() + 1) == stop {
                server.connect(3, &alone).vacuum();
            }
        };
        server.connect(2, &interrupt).search_for(Request::EVERY_ROW, usize::MAX);
    }
}

#[test]
fn an_index_of_format_2_survives_mixed_load_and_stays_format_2() {
    for data in [
        Matrices::clustered(20),
        Matrices::clustered(1024),
        Matrices::clustered(5).fourier(Form::Plain),
    ] {
        let data = data.without_columns();
        let history = History::continuing(Server::build(data, 0, 0).with_format_2(), 600, 0);
        history.verify(1, 3);
        assert_eq!(history.primary.connect(0, &alone).index.store.format_version(), 2);
    }
}

#[test]
fn labelled_graphs_survive_mixed_load() {
    for seed in 0..2 {
        History::of_mixed_load(graphs::Graphs, 700, seed).verify(3, 4);
    }
}

#[test]
fn a_type_that_is_no_matrix_survives_mixed_load() {
    for seed in 0..4 {
        History::of_mixed_load(Strings, 500, seed).verify(3, 4);
    }
}

#[test]
fn a_crash_within_a_payload_of_several_pages_loses_no_row_and_no_page() {
    let primary = Server::build(Strings, 3, 0);
    let start = primary.now();
    let mut session = primary.connect(1, &alone);
    for length in [8142, 8143, 2 * 8136, 2 * 8136 + 1, 30_000] {
        let before = session.shape().payload_pages;
        session.insert_value(Some(vec![7; length].into()), Event::Committed);
        assert!(session.shape().payload_pages - before >= length as u64 / 8143);
    }
    session.delete(|rng, _| rng.random());
    session.vacuum();
    drop(session);
    History { primary, start }.verify(10, usize::MAX);
}

#[test]
fn a_scan_of_long_payloads_that_stalls_anywhere_sees_each_row_once() {
    interrupt_everywhere(Strings, |session| {
        let order = Some(vec![1; 20_000]);
        session.search_for(Request { order, ..Request::EVERY_ROW }, 20);
    });
}

#[test]
fn a_build_of_another_type_spills_and_is_opened_only_as_that_type() {
    let (server, files) = Server::build_within(300_000, Strings, 1000, 0);
    assert!(files > 1);
    let mut session = server.connect(1, &alone);
    session.check();
    (0..8).for_each(|_| session.search());
    let fault = "it was built for another operator class";
    let as_matrices = Index::<NodeMatrix, _>::open(Memory::new(&server.storage, &alone), 2);
    assert_eq!(as_matrices.err(), Some(Error::Damaged { block: 0, fault }));
}
