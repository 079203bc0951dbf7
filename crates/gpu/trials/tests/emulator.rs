//! The emulator notices the mistakes that it is there for. The comparisons with the CPU's kernels
//! are run by `tests/test_gpu_kernels.py`.

use alignment::{Cloud, Grid, Pair, Scales};
use cuda::{Device, Launch};
use cuda_trials::Host;
use ndarray::ArrayView2;
use offload::{Assignments, Job, Nsa, Result};
use transport::Costs;

fn values() -> Vec<f32> {
    (0..70 * 40).map(|i| (i * i % 101) as f32).collect()
}

fn assignments(values: &[f32]) -> Job<'_> {
    let query = ArrayView2::from_shape((30, 40), &values[7..1207]).unwrap();
    Assignments::job(query, Costs::EDIT, values, &[70])
}

fn nsa(values: &[f32]) -> Job<'_> {
    let pair = Pair::new(Cloud::new(values, 40), Cloud::new(&values[..70], 1)).unwrap();
    Nsa::job(pair, Grid::new(pair, Scales::new(1.0, 1.0).unwrap(), &|| false).unwrap())
}

/// `spoil` may change the launches, and the sizes of the input and the output.
fn run(job: &Job, ignored_line: i32, spoil: fn(&mut [Launch], &mut [usize; 2])) -> Result<()> {
    let (mut host, mut launches) = (Host { ignored_line }, Launch::all(job.task));
    let mut sizes = [job.task.input_bytes(), job.task.working_bytes()];
    spoil(&mut launches, &mut sizes);
    let (mut input, mut output) = (host.zeros(sizes[0])?, host.zeros(sizes[1])?);
    host.write(&mut input, 0, &job.input.concat()[..sizes[0]])?;
    launches
        .iter()
        .try_for_each(|launch| host.launch(launch, 0..launch.blocks, &input, &mut output))
}

fn assert_fails(result: Result<()>, words: &str) {
    let reason = result.expect_err(words).to_string();
    assert!(reason.contains(words), "{reason}");
}

#[test]
fn each_barrier_is_missed_if_it_is_left_out() {
    let values = values();
    let (job, source) = (assignments(&values), include_str!("../../cuda/kernels/assignments.cu"));
    run(&job, 0, |_, _| ()).unwrap();
    let barriers = (1..).zip(source.lines()).filter(|(_, text)| text.contains("__sync"));
    let barriers: Vec<i32> = barriers.map(|(line, _)| line).collect();
    assert!(barriers.len() >= 2);
    for line in barriers {
        assert_fails(run(&job, line, |_, _| ()), "races");
    }
}

#[test]
fn memory_that_is_one_word_short_is_noticed() {
    let values = values();
    for job in [assignments(&values), nsa(&values)] {
        run(&job, 0, |_, _| ()).unwrap();
        assert_fails(run(&job, 0, |_, sizes| sizes[0] -= 4), "out of range");
        assert_fails(run(&job, 0, |_, sizes| sizes[1] -= 4), "out of range");
        assert_fails(run(&job, 0, |launches, _| launches[0].shared_bytes = 49 << 10), "limits");
    }
    let short = run(&assignments(&values), 0, |launches, _| launches[0].shared_bytes -= 4);
    assert_fails(short, "out of range");
}

#[test]
fn a_block_of_the_wrong_size_is_noticed() {
    let values = values();
    assert_fails(run(&nsa(&values), 0, |launches, _| launches[0].threads = 160), "out of range");
    assert_fails(run(&assignments(&values), 0, |launches, _| launches[0].threads = 64), "races");
}
