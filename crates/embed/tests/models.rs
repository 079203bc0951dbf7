//! Overflow checks are on here. The values themselves are tested through SQL, against a reference.

mod files;

use embed::Task;
use files::{file, is_accepted};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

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
