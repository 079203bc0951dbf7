//! `graphhash-gpu`, which the background worker runs.

fn main() -> std::process::ExitCode {
    cuda::serve(cuda::Cuda::open)
}
