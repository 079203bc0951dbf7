"""The kernels, with no server. With --gpu they run on a card, and fail if there is none."""

import re
import shutil
import subprocess
from subprocess import PIPE

import pytest
from gpus import build_driver

from harness.gpu import BUILT, HELPER, HOST_HELPER, trials

CHECKS = 7


@pytest.fixture
def real(request):
    return request.config.getoption("--gpu")


def check(*helper, libraries=None):
    """Run the comparisons with the CPU's kernels, and return all that was printed."""
    printed = trials("check", *helper, libraries=libraries).decode()
    assert len(re.findall("^ok: ", printed, re.M)) == CHECKS
    return printed


def test_the_kernels_equal_the_cpus(real):
    assert check(HELPER if real else HOST_HELPER).startswith("cuda: " if real else "host\n")


@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "synccheck", "initcheck"])
def test_compute_sanitizer_finds_nothing(real, tool):
    if not real:
        pytest.skip("needs a GPU: make test-gpu")
    sanitizer = shutil.which("compute-sanitizer")
    assert sanitizer, "compute-sanitizer, from the CUDA toolkit, is not on the PATH"
    options = [f"--tool={tool}", "--error-exitcode=1", "--report-api-errors=no"]
    assert re.search(r"SUMMARY: 0 (errors|hazards)", check(sanitizer, *options, HELPER))


@pytest.fixture
def simulated(real):
    if real:
        pytest.skip("this is for machines without a card, which have the pinned NVRTC")


@pytest.mark.nvrtc
@pytest.mark.parametrize(
    ("architecture", "product"),
    [("compute_61", "dp4a"), ("compute_75", "m8n8k16"), ("compute_80", "m16n8k32")],
)
def test_the_kernels_compile_to_ptx(simulated, architecture, product):
    ptx = trials("compile", "12", architecture).decode()
    assert re.findall(r"\.entry (\w+)", ptx) == ["assignments", "snap", "nsa"]
    assert product in ptx
    # The error bounds allow no approximate arithmetic, and a stack would be slow.
    assert not re.search(r"\.approx|\.ftz|\.local", ptx)
    # Each kernel's parameters, by size, are those that the host passes.
    assert re.findall(r"\.b8 \w+_param_3\[(\d+)\]", ptx) == ["28", "32", "32"]


@pytest.mark.nvrtc
@pytest.mark.parametrize("architecture", ["sm_61", "sm_75", "sm_90", "sm_120"])
def test_the_kernels_compile_to_machine_code(simulated, architecture):
    assert trials("compile", "12", architecture).startswith(b"\x7fELF")


@pytest.mark.nvrtc
def test_a_compiler_newer_than_the_driver_is_never_loaded(simulated, tmp_path):
    fatal = "#include <cstdlib>\nstatic int loaded = (abort(), 0);"
    for name in ("libnvrtc.so", "libnvrtc.so.13"):
        command = ["c++", "-shared", "-fPIC", "-xc++", "-", "-o", tmp_path / name]
        subprocess.run(command, input=fatal, text=True, check=True)
    assert check(HELPER, libraries=build_driver(tmp_path)).startswith("cuda: emulator\n")


@pytest.mark.nvrtc
def test_a_compiler_older_than_the_driver_serves(simulated, tmp_path):
    assert check(HELPER, libraries=build_driver(tmp_path, 14)).startswith("cuda: emulator\n")


def test_the_trials_fail_without_a_card(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(RuntimeError, match=r"driver .* not installed|no CUDA device"):
        check(HELPER)


def test_the_trials_fail_on_wrong_answers(tmp_path):
    command = [BUILT / "gpu-trials", "check", HOST_HELPER]
    with subprocess.Popen(command, cwd=tmp_path, stdout=PIPE, stderr=PIPE, text=True) as process:
        assert process.stdout.readline() == "host\n"  # so it has passed its self-test
        (tmp_path / "gpu-fault").write_text("wrong answers")
        assert "src/checks.rs" in process.communicate()[1]
    assert process.returncode != 0


def test_the_helper_is_not_for_running_by_hand():
    result = subprocess.run([HELPER], capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert "run by graphhash's background worker" in result.stderr


@pytest.mark.torch
def test_the_benchmark_runs_small_on_the_host_device(capsys):
    from bench import gpu as benchmark

    benchmark.main(["--host", "--graphs=300", "--points=130"])
    printed = capsys.readouterr().out
    assert "host" in printed
    assert re.search(r"speed-up( +\| [\d.]+×){2}", printed)
