//! A helper process, as its parent sees it.
//!
//! Its standard input is a socket, on which it greets and then answers each request. Its last
//! argument is the descriptor of the window.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, ExitStatus};
use std::thread;
use std::time::{Duration, Instant};

use bytemuck::Zeroable;

use crate::{Cause, Failure, Message, Reply, Request, Result, Window};

/// A process stuck in the driver outlives even SIGKILL, and must not hold up a shutdown.
const DYING_TIME: Duration = Duration::from_secs(2);

/// Dropping it kills the process.
pub struct Helper {
    process: Child,
    pub socket: UnixStream,
    pub window: Window,
}

impl Helper {
    pub fn start(mut command: Command) -> Result<Self> {
        let mut start = || -> io::Result<Self> {
            let (file, (socket, theirs)) = (Window::create_file()?, UnixStream::pair()?);
            let window = Window::map(&file)?;
            command.arg(file.as_raw_fd().to_string()).stdin(OwnedFd::from(theirs));
            Ok(Self { process: command.spawn()?, socket, window })
        };
        start().map_err(|error| {
            let program = command.get_program().display();
            Failure::new(Cause::Helper, format!("could not run \"{program}\": {error}"))
        })
    }

    /// Never waits, since only one request is ever under way. If the helper has gone,
    /// [`Helper::receive`] says so.
    pub fn send(&mut self, request: Request) {
        let _ = self.socket.write_all(&Message::new(&request).0);
    }

    /// `None` if the socket does not block and there is no reply yet.
    pub fn receive(&mut self) -> Result<Option<Reply>> {
        let mut message = Message::zeroed();
        match self.socket.read(&mut message.0) {
            Err(e) if matches!(e.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                Ok(None)
            }
            Ok(0) | Err(_) => {
                let status = self.end().map_or("no status".into(), |status| status.to_string());
                Err(Failure::new(Cause::Helper, format!("the helper process ended with {status}")))
            }
            // A write this small arrives whole.
            Ok(read) => match message.read().filter(|_| read == message.0.len()) {
                None => Err(Self::broke_protocol()),
                reply => Ok(reply),
            },
        }
    }

    pub(crate) fn broke_protocol() -> Failure {
        Failure::new(Cause::Helper, "the helper process sent an invalid message")
    }

    /// Waits for a helper whose socket has been shut down, and which therefore exits by itself.
    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        self.process.wait()
    }

    /// Reaps the process too: a postmaster that is process 1 would take an orphan's death for a crash.
    fn end(&mut self) -> Option<ExitStatus> {
        self.process.kill().ok()?;
        let start = Instant::now();
        while self.process.try_wait().ok()?.is_none() && start.elapsed() < DYING_TIME {
            thread::sleep(Duration::from_millis(1));
        }
        self.process.try_wait().ok()?
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        self.end();
    }
}
