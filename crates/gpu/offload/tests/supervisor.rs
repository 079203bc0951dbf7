//! Shell scripts stand in for the helper, and the clock is the test's.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, thread};

use offload::{Cause, Event, Failure, Message, Piece, Reply, Request, Supervisor};

/// A helper that sends `message`, and then says nothing more.
fn saying(message: Message) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("scripted-helper");
    fs::write(path.with_extension("message"), message.0).unwrap();
    fs::write(&path, "#!/bin/sh\ncat \"$0.message\" >&0\nexec sleep 100\n").unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

fn next(supervisor: &mut Supervisor, now: Instant) -> Event {
    let mut attempts = (0..10_000).map(|_| thread::sleep(Duration::from_millis(1)));
    attempts.find_map(|()| supervisor.poll(now)).expect("something happens")
}

fn fails(supervisor: &mut Supervisor, now: Instant, words: &str) {
    let Event::Down(failure) = next(supervisor, now) else { panic!("no failure") };
    assert!(failure.to_string().contains(words), "{failure}");
}

fn started(program: PathBuf, now: Instant) -> Supervisor {
    let mut supervisor = Supervisor::new(program, now);
    assert_eq!(supervisor.poll(now), Some(Event::Starting));
    supervisor
}

/// One test, since a script cannot be run while another thread's child has it open for writing.
#[test]
fn a_helper_that_fails_is_restarted_ever_more_slowly() {
    let mut now = Instant::now();
    let mut supervisor = Supervisor::new("/nonexistent".into(), now);
    let pauses = [(); 9].map(|()| {
        fails(&mut supervisor, now, "could not run \"/nonexistent\"");
        assert_eq!(supervisor.poll(now), None);
        let pause = supervisor.deadline().unwrap() - now;
        now += pause;
        pause.as_secs()
    });
    assert_eq!(pauses, [1, 2, 4, 8, 16, 32, 64, 128, 256]);
    fails(&mut supervisor, now, "failed to start 10 times: could not run");
    assert_eq!(supervisor.deadline(), None);

    let full = Reply::Failed(Failure::new(Cause::NoMemory, "no memory"));
    let mut supervisor = started(saying(Message::new(&full)), now);
    let pauses = [(); 12].map(|()| {
        fails(&mut supervisor, now, "no memory");
        let pause = supervisor.deadline().unwrap() - now;
        now += pause;
        assert_eq!(supervisor.poll(now), Some(Event::Starting));
        pause.as_secs()
    });
    assert_eq!(pauses[8..], [256, 300, 300, 300]);
    fails(&mut supervisor, now, "no memory");

    fails(&mut started("false".into(), now), now, "ended with exit status: 1");
    fails(&mut started(saying(Message([9; 256])), now), now, "invalid message");
    fails(&mut started(saying(Message::new(&Reply::Done)), now), now, "invalid message");

    let absent = Reply::Failed(Failure::new(Cause::NoDevice, "no card"));
    let mut supervisor = started(saying(Message::new(&absent)), now);
    fails(&mut supervisor, now, "no card");
    assert_eq!(supervisor.deadline(), None);

    // It hangs at once, and then again after a day, by when the first time is forgotten.
    let mut supervisor = started(saying(Message::new(&Reply::ready("host"))), now);
    for idle in [0, 86_400] {
        assert_eq!(next(&mut supervisor, now), Event::Ready("host".into()));
        now += Duration::from_secs(idle);
        supervisor.send(Request { job: 1, piece: Piece::Run }, now);
        assert_eq!(supervisor.poll(now + Duration::from_secs(9)), None);
        now += Duration::from_secs(10);
        fails(&mut supervisor, now, "did not answer");
        now += Duration::from_secs(1);
        assert_eq!(supervisor.poll(now), Some(Event::Starting));
    }
}
