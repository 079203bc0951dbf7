//! Overflow checks are on here. The values themselves are tested through SQL, against a reference.

mod files;

use embed::built_in::BuiltIn;
use embed::{Model, Network, Task};
use files::{file, is_accepted};
use labelgraph::Graph;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use sha2::{Digest, Sha256};

fn random_file(task: Task, rng: &mut SmallRng) -> Vec<u8> {
    let shift = rng.random_range(0..6);
    file(task, |name| {
        let number = rng.random::<i16>() >> shift;
        let weight = if task == Task::Subgraph { number.saturating_abs() } else { number };
        match name {
            "structure" | "updates" => weight / 5,
            "readout" => weight / 13,
            "relays" => weight,
            _ => number,
        }
    })
}

#[test]
fn any_weights_within_the_limits_run_alike_on_every_instruction_set() {
    let rng = &mut SmallRng::seed_from_u64(1);
    for task in [Task::Edit, Task::Subgraph].repeat(200) {
        assert!(is_accepted(&random_file(task, rng)));
    }
}

/// The digest is what x86-64 gives, so on another architecture this compares the two.
#[test]
fn rows_have_the_same_bits_on_every_architecture() {
    let (rng, mut digest) = (&mut SmallRng::seed_from_u64(3), Sha256::new());
    let mut add = |rows: &[f32]| rows.iter().for_each(|value| digest.update(value.to_le_bytes()));
    for task in [Task::Edit, Task::Subgraph].repeat(50) {
        let (count, density) = (rng.random_range(1..80), rng.random_range(0.0..0.3));
        let nodes: Vec<_> = (0..count).map(|_| ["a", "b", "é"][rng.random_range(0..3)]).collect();
        let pairs =
            (0..count).flat_map(|a| (0..=a).map(move |b| (a, b, ["x", "y"][b as usize % 2])));
        let edges: Vec<_> = pairs.filter(|_| rng.random_bool(density)).collect();
        let graph = Graph::new(rng.random(), nodes, edges, &|| ()).unwrap();
        let model = Model::read(&random_file(task, rng)).unwrap();
        add(Network::default().embed(&model, &graph, &|| ()));
        add(BuiltIn::default().embed(&graph, &|| ()));
    }
    assert_eq!(&format!("{:x}", digest.finalize())[..16], "31bc70267fc2e7f6");
}

#[test]
fn a_damaged_file_is_refused_or_is_another_sound_model() {
    let rng = &mut SmallRng::seed_from_u64(2);
    let mut accepted = 0;
    for task in [Task::Edit, Task::Subgraph].repeat(2000) {
        let mut bytes = random_file(task, rng);
        let reach = if rng.random() { 800 } else { bytes.len() };
        let byte = if rng.random() { rng.random_range(b'0'..=b'9') } else { rng.random() };
        bytes[rng.random_range(0..reach)] = byte;
        accepted += usize::from(is_accepted(&bytes));
    }
    assert!((400..3600).contains(&accepted), "{accepted}");
}

#[test]
fn no_part_of_a_file_is_a_model() {
    let bytes = file(Task::Edit, |_| 1);
    assert!((0..bytes.len()).all(|length| !is_accepted(&bytes[..length])));
}
