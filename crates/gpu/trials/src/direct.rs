//! Running jobs in a helper process, with no server between.

use std::net::Shutdown;
use std::process::Command;

use alignment::{Grid, Options, Pair, Scales};
use ndarray::ArrayView2;
use offload::{Assignments, Helper, Job, Link, Nsa, Piece, Reply, Request, Result};
use transport::Costs;

pub struct Direct {
    helper: Helper,
    pub device: String,
}

impl Direct {
    pub fn start(command: Command) -> Result<Self> {
        let mut helper = Helper::start(command)?;
        match helper.receive()? {
            Some(Reply::Ready(device)) => Ok(Self { helper, device }),
            Some(Reply::Failed(failure)) => Err(failure),
            other => panic!("the helper greeted with {other:?}"),
        }
    }

    /// Whether the helper ends well. A sanitizer around it gives its verdict so.
    pub fn finish(mut self) -> bool {
        let _ = self.helper.socket.shutdown(Shutdown::Write);
        self.helper.wait().is_ok_and(|status| status.success())
    }

    /// The kernel's output for each graph, as [`Assignments::job`] takes them.
    pub fn assignments(
        &mut self,
        query: ArrayView2<f32>,
        costs: Costs,
        values: &[f32],
        node_counts: &[usize],
    ) -> Vec<u64> {
        self.run(Assignments::job(query, costs, values, node_counts))
    }

    /// The row means, unless the grid is too coarse for them.
    pub fn nsa(&mut self, pair: Pair, options: Options) -> Option<Vec<f64>> {
        let scales = Scales::of(pair, options, &|| false).expect("no cloud has collapsed");
        let grid = Grid::new(pair, scales, &|| false).expect("nothing cancels");
        grid.means(&self.run(Nsa::job(pair, grid)))
    }

    fn run(&mut self, job: Job) -> Vec<u64> {
        let output = job.run(self).unwrap_or_else(|failure| panic!("{:?}: {failure}", job.task));
        assert_eq!(self.exchange(Piece::Close), Reply::Done);
        output
    }
}

impl Link for Direct {
    fn window(&mut self) -> &mut [u8] {
        &mut self.helper.window
    }

    fn exchange(&mut self, piece: Piece) -> Reply {
        self.helper.send(Request { job: 1, piece });
        let reply = self.helper.receive().transpose().expect("the socket blocks");
        reply.unwrap_or_else(Reply::Failed)
    }
}
