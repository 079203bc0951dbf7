//! Threads that run one at a time, in an order that a seed decides.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::{panic, thread};

use rand::rngs::SmallRng;
use rand::seq::IteratorRandom;
use rand::{Rng, SeedableRng};

use crate::memory::Moment;

/// It calls its argument wherever another process could get in between.
pub type Process<'a> = Box<dyn FnOnce(&dyn Fn(Moment)) + Send + 'a>;

/// Runs the processes to their ends.
pub fn interleave(seed: u64, processes: Vec<Process>) {
    let turns = &Turns {
        wakers: processes.iter().map(|_| Condvar::new()).collect(),
        state: Mutex::new(State {
            rng: SmallRng::seed_from_u64(seed),
            alive: (0..processes.len()).collect(),
            napping: None,
            failed: false,
            running: 0,
            steps_left: 0,
            stalls: 0,
        }),
    };
    thread::scope(|scope| {
        for (number, process) in processes.into_iter().enumerate() {
            scope.spawn(move || {
                let participant = Participant { turns, number };
                participant.wait(turns.state());
                process(&|moment| participant.step(moment));
            });
        }
    });
}

struct Turns {
    state: Mutex<State>,
    wakers: Vec<Condvar>,
}

struct State {
    rng: SmallRng,
    alive: Vec<usize>,
    /// A process that is passed over for a long while, unless the others need it.
    napping: Option<usize>,
    failed: bool,
    running: usize,
    steps_left: u32,
    /// The turns in a row that went to a blocked process.
    stalls: u32,
}

impl Turns {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn pass_on(&self, state: &mut State) {
        if state.rng.random_ratio(1, 40) {
            state.napping = Some(state.running);
        }
        let napping = state.napping.filter(|_| state.stalls < 20);
        let awake = state.alive.iter().filter(|&&number| Some(number) != napping);
        if let Some(&next) = awake.choose(&mut state.rng).or(state.alive.first()) {
            // From a single step to enough for several splits or a whole vacuum.
            let longest = 1 << state.rng.random_range(0..10);
            (state.running, state.steps_left) = (next, state.rng.random_range(0..longest));
            self.wakers[next].notify_one();
        }
    }
}

struct Participant<'a> {
    turns: &'a Turns,
    number: usize,
}

impl Participant<'_> {
    fn wait(&self, state: MutexGuard<State>) {
        let waker = &self.turns.wakers[self.number];
        let woken = waker.wait_while(state, |state| state.running != self.number);
        if woken.map_or(true, |state| state.failed) {
            panic::resume_unwind(Box::new("another process has failed"));
        }
    }

    fn step(&self, moment: Moment) {
        let mut state = self.turns.state();
        if moment == Moment::Blocked {
            state.stalls += 1;
            assert!(state.stalls < 1000, "deadlock");
        } else {
            state.stalls = 0;
            if state.steps_left > 0 {
                state.steps_left -= 1;
                return;
            }
        }
        self.turns.pass_on(&mut state);
        self.wait(state);
    }
}

/// After a panic too, so that the test fails and does not hang.
impl Drop for Participant<'_> {
    fn drop(&mut self) {
        let mut state = self.turns.state();
        state.failed |= thread::panicking();
        state.alive.retain(|&number| number != self.number);
        self.turns.pass_on(&mut state);
    }
}
