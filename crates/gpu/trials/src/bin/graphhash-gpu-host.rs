//! The helper process with the host device. Tests put it in the place of `graphhash-gpu`.

fn main() -> std::process::ExitCode {
    cuda::serve(|_| cuda_trials::Host::open())
}
