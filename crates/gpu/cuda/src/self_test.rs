//! Small problems that a device must solve as the CPU does, before it is given any job.
//!
//! A bound that is too high would lose a row with no sign, so a card, driver or compiler that gets
//! these wrong is not used at all.

use alignment::{Cloud, Grid, Options, Pair, Scales};
use ndarray::ArrayView2;
use offload::{Assignments, Cause, Failure, Job, Link, Nsa, Piece, Reply, Request, Result};
use transport::{Costs, Workspace};

use crate::{Device, Jobs};

/// A wrong answer is [`Cause::NoDevice`], since another try would give the same.
pub(crate) fn run<D: Device>(jobs: &mut Jobs<D>, window: &mut [u8]) -> Result<()> {
    // Otherwise the CPU's NSA would leave an idle thread for each core.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread();
    pool.build_global().expect("a process tests its device once");

    let mut device = Local { jobs, window };
    let uneven = Costs::new(0.3, 7.0).expect("valid costs");
    // Among small integers, most matchings tie.
    let integers = |count| values(count).into_iter().map(f32::round).collect();
    device.assignments(values, (22, 17), Costs::EDIT)?;
    device.assignments(values, (35, 5), uneven)?;
    device.assignments(integers, (12, 3), Costs::SUBGRAPH)?;
    device.nsa(130, [33, 6])
}

/// Between −1 and 1, in no order.
fn values(count: usize) -> Vec<f32> {
    (0..count).map(|i| ((i * i) as f64).sin() as f32).collect()
}

fn require(is_right: bool, kernel: &str, found: f64, expected: f64) -> Result<()> {
    is_right.then_some(()).ok_or_else(|| {
        let reason = format!(
            "the GPU failed its self-test: the {kernel} kernel gave {found:e}, \
             and the CPU {expected:e}"
        );
        Failure::new(Cause::NoDevice, reason)
    })
}

struct Local<'a, D: Device> {
    jobs: &'a mut Jobs<D>,
    window: &'a mut [u8],
}

impl<D: Device> Local<'_, D> {
    fn assignments(
        &mut self,
        values: fn(usize) -> Vec<f32>,
        (query_nodes, width): (usize, usize),
        costs: Costs,
    ) -> Result<()> {
        let counts = [1, 7, query_nodes, 32, 65, Assignments::MAX_NODES];
        let values = values((query_nodes + counts.iter().sum::<usize>()) * width);
        let view = |nodes, values| {
            ArrayView2::from_shape((nodes, width), values).expect("there are values enough")
        };
        let (query, mut graphs) = values.split_at(query_nodes * width);
        let (query, mut workspace) = (view(query_nodes, query), Workspace::default());

        let outputs = self.solve(Assignments::job(query, costs, graphs, &counts))?;
        for (nodes, output) in counts.into_iter().zip(outputs) {
            let graph = view(nodes, graphs.split_off(..nodes * width).expect("they were counted"));
            let distance = workspace.distance(graph, query, costs, &|| false).expect("it is small");
            let bound = Assignments::lower_bound(output, costs);
            let is_right = (distance * (1.0 - 4e-5)..=distance).contains(&bound);
            require(is_right, "assignment", bound, distance)?;
        }
        Ok(())
    }

    fn nsa(&mut self, rows: usize, widths: [usize; 2]) -> Result<()> {
        let values = values(rows * (widths[0] + widths[1]));
        let (x, y) = values.split_at(rows * widths[0]);
        let on_cpu = || -> alignment::Result<_> {
            let pair = Pair::new(Cloud::new(x, widths[0]), Cloud::new(y, widths[1]))?;
            let scales = Scales::of(pair, Options::new(1.0, false)?, &|| false)?;
            let means = alignment::row_means_in_float64(pair, scales, &|| false)?;
            Ok((pair, Grid::new(pair, scales, &|| false)?, means))
        };
        let (pair, grid, means) = on_cpu().expect("the clouds are ordinary");

        let found =
            grid.means(&self.solve(Nsa::job(pair, grid))?).expect("the grid is fine enough");
        for (found, mean) in found.into_iter().zip(means) {
            require((found - mean).abs() <= 1e-6 + 1e-5 * mean, "NSA", found, mean)?;
        }
        Ok(())
    }

    fn solve(&mut self, job: Job) -> Result<Vec<u64>> {
        let output = job.run(self);
        self.exchange(Piece::Close);
        output
    }
}

impl<D: Device> Link for Local<'_, D> {
    fn window(&mut self) -> &mut [u8] {
        self.window
    }

    fn exchange(&mut self, piece: Piece) -> Reply {
        self.jobs.handle(Request { job: 0, piece }, self.window)
    }
}
