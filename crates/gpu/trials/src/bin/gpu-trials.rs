//! Runs the trials on a helper. It needs no server, no Python and no toolchain.

use std::error::Error;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitCode};

use cuda_trials::{Direct, checks, timings};

const USAGE: &str = "usage: gpu-trials compile CUDA_MAJOR ARCHITECTURE
       gpu-trials check HELPER...
       gpu-trials time-assignments|time-nsa FOLDER HELPER...";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match run(&Vec::from_iter(arguments.iter().map(String::as_str))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("gpu-trials: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &[&str]) -> Result<(), Box<dyn Error>> {
    let print = |seconds: Vec<f64>| println!("{seconds:?}");
    match arguments {
        ["compile", major, architecture] => {
            let compiler = &cuda::Compiler::for_driver(major.parse()?)?[0];
            Ok(io::stdout().write_all(&compiler.compile(architecture)?)?)
        }
        ["check", helper @ ..] => with_helper(helper, |gpu| {
            for (name, check) in checks::ALL {
                check(gpu);
                println!("ok: {name}");
            }
        }),
        ["time-assignments", folder, helper @ ..] => {
            with_helper(helper, |gpu| print(timings::assignments(gpu, Path::new(folder))))
        }
        ["time-nsa", folder, helper @ ..] => {
            with_helper(helper, |gpu| print(timings::nsa(gpu, Path::new(folder))))
        }
        _ => Err(USAGE.into()),
    }
}

/// Prints the device's name first.
fn with_helper(words: &[&str], work: impl FnOnce(&mut Direct)) -> Result<(), Box<dyn Error>> {
    let (program, arguments) = words.split_first().ok_or(USAGE)?;
    let mut command = Command::new(program);
    command.args(arguments);
    let mut gpu = Direct::start(command)?;
    println!("{}", gpu.device);
    work(&mut gpu);
    if gpu.finish() { Ok(()) } else { Err(format!("{program} reported a failure").into()) }
}
