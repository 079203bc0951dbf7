//! An index that one CPU wrote, used on another, as it is after a failover.
//!
//! `scripts/cpus` runs the first test on every CPU, and then the second. `EXCHANGE` names the folder
//! that they share, and `CPU` the one that is running. The pages may differ from one CPU to the
//! next, since any choice of a centroid is correct. The distances may not.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use buckets::Page;
use buckets::scheme::Form;
use bytemuck::{bytes_of, pod_read_unaligned};
use rand::Rng;

use crate::data::Data;
use crate::graphs::Graphs;
use crate::matrices::{Matrices, Spread};
use crate::memory::{State, alone};
use crate::server::Server;

#[derive(Clone, Copy)]
enum Role {
    Leave,
    Take,
}

/// Its table is the same on every CPU.
fn seasoned<D: Data>(data: D) -> Server<D> {
    let server = Server::build(data, 400, 0);
    let mut session = server.connect(1, &alone);
    session.insert(300);
    session.delete(|rng, _| rng.random_ratio(1, 3));
    session.vacuum();
    drop(session);
    server
}

fn distances<D: Data>(server: &Server<D>) -> Vec<u8> {
    let mut session = server.connect(2, &alone);
    let goals: Vec<_> = (0..10).map(|_| session.some_goal()).collect();
    let table = server.table();
    let values = table.versions.iter().filter_map(|version| version.value.as_ref());
    let pairs = values.zip(goals.iter().cycle());
    pairs.flat_map(|(value, goal)| D::distance(value, goal).to_le_bytes()).collect()
}

fn leave<D: Data>(server: &Server<D>, stem: &Path) {
    let pages = server.storage.state().pages.clone();
    let bytes: Vec<_> = pages.iter().flat_map(|page| bytes_of(&**page)).copied().collect();
    fs::write(stem.with_extension("pages"), bytes).unwrap();
    fs::write(stem.with_extension("distances"), distances(server)).unwrap();
}

fn take<D: Data>(own: &Server<D>, stem: &Path) {
    println!("{}", stem.display());
    let theirs = fs::read(stem.with_extension("distances")).unwrap();
    assert!(theirs == distances(own), "the distances differ");

    let bytes = fs::read(stem.with_extension("pages")).unwrap();
    let pages = bytes.chunks(size_of::<Page>()).map(|page| Arc::new(pod_read_unaligned(page)));
    // The table's events are dated by the length of the log.
    let state =
        State { pages: pages.collect(), log: vec![Vec::new(); own.now()], ..State::default() };
    let server = Server::new(own.data, state, own.table().clone());
    let mut session = server.connect(3, &alone);
    session.check();
    (0..4).for_each(|_| session.search());
    session.insert(100);
    session.check();
    session.assert_nothing_has_leaked();
}

fn exchange(role: Role, name: &str, data: impl Data) {
    let folder = PathBuf::from(env::var_os("EXCHANGE").expect("scripts/cpus runs this test"));
    let (own, server) = (folder.join(env::var_os("CPU").unwrap()), seasoned(data));
    match role {
        Role::Leave => {
            fs::create_dir_all(&own).unwrap();
            leave(&server, &own.join(name));
        }
        Role::Take => {
            let everyone = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
            let others: Vec<_> = everyone.filter(|path| *path != own).collect();
            assert!(!others.is_empty(), "no other CPU has left an index");
            others.iter().for_each(|other| take(&server, &other.join(name)));
        }
    }
}

fn exchange_every_scheme(role: Role) {
    exchange(role, "narrow", Matrices::clustered(19));
    exchange(role, "wide", Matrices::clustered(130));
    exchange(role, "wild", Matrices::new(16, Spread::WildScales));
    exchange(role, "plain", Matrices::clustered(5).fourier(Form::Plain));
    exchange(role, "learned", Matrices::clustered(19).fourier(Form::Learned));
    exchange(role, "graphs", Graphs);
}

#[test]
#[ignore = "scripts/cpus runs it"]
fn indexes_are_left_for_other_cpus() {
    exchange_every_scheme(Role::Leave);
}

#[test]
#[ignore = "scripts/cpus runs it"]
fn indexes_from_other_cpus_are_sound_here_and_the_distances_agree() {
    exchange_every_scheme(Role::Take);
}
