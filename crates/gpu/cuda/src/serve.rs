//! The life of a helper process. `offload::Helper` is the other end.

use std::fs::File;
use std::io::{self, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, FromRawFd};
use std::os::unix::net::UnixStream;
use std::process::ExitCode;

use bytemuck::Zeroable;
use offload::{Message, Reply, Result, Window};

use crate::{Device, Jobs, self_test};

/// Serves requests on the device that `open` returns, until the worker goes. The window outlives
/// the device.
pub fn serve<D: Device>(open: impl FnOnce(&mut Window) -> Result<D>) -> ExitCode {
    let Some(descriptor @ 3..) = std::env::args().nth(1).and_then(|text| text.parse().ok()) else {
        eprintln!("This program is run by graphhash's background worker, and not by hand.");
        return ExitCode::FAILURE;
    };
    match converse(&adopt(descriptor), open) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("graphhash-gpu: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Ties this process to the worker, and returns the window's file.
///
/// The server sends its signals to the worker's whole process group. They are blocked here before
/// the driver starts its threads, which inherit the mask. A worker that died before this call is
/// noticed at the socket.
#[allow(unsafe_code)]
fn adopt(descriptor: i32) -> File {
    use libc::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    let mut signals = MaybeUninit::uninit();
    // SAFETY: the set is written before it is read, and the descriptor was inherited for this use.
    unsafe {
        libc::sigemptyset(signals.as_mut_ptr());
        for signal in [SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2] {
            libc::sigaddset(signals.as_mut_ptr(), signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, signals.as_ptr(), std::ptr::null_mut());
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
        File::from_raw_fd(descriptor)
    }
}

fn converse<D: Device>(file: &File, open: impl FnOnce(&mut Window) -> Result<D>) -> io::Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let send = |reply: Reply| (&socket).write_all(&Message::new(&reply).0);
    let mut window = Window::map(file)?;
    let device = match open(&mut window) {
        Ok(device) => device,
        Err(failure) => return send(Reply::Failed(failure)),
    };
    let (ready, mut jobs) = (Reply::ready(&device.name()), Jobs::new(device));
    if let Err(failure) = self_test::run(&mut jobs, &mut window) {
        return send(Reply::Failed(failure));
    }
    send(ready)?;

    let mut message = Message::zeroed();
    while (&socket).read_exact(&mut message.0).is_ok() {
        let request = message.read().ok_or(io::ErrorKind::InvalidData)?;
        send(jobs.handle(request, &mut window))?;
    }
    Ok(())
}
