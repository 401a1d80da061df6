"""The pytest plugin, in a pytest of its own on the doubles."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

import doubles
import kernelscope
from kernelscope.timing.baselines import baseline_path

SUITE = """
import os
from doubles import gpu

def test_gemm(kernelscope_bench):
    cache_control = os.environ.get("CACHE", "region")
    ns = int(os.environ["NS"])
    result = kernelscope_bench(lambda: gpu.launch("gemm", ns), cache_control=cache_control)
    assert result.median_ns == ns
"""


def run_pytest(folder, *arguments, ns=50_000, **environment):
    environment |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "NS": str(ns)}
    environment |= {"PYTHONDONTWRITEBYTECODE": "1"}  # a test file may change within a second
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "kernelscope.timing.pytest_plugin", *arguments],
        cwd=folder,
        env=os.environ | doubles.ENVIRONMENT | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )
    return done.returncode, done.stdout + done.stderr


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite")
    (folder / "test_kernels.py").write_text(SUITE)
    status, output = run_pytest(folder, "--kernelscope-save")
    assert status == 0 and "test_gemm: 50.00 us, saved" in output, output
    return folder


@pytest.fixture
def suite(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "suite", ignore=shutil.ignore_patterns("__pycache__"))


def write_test(folder, work, options="", then="pass"):
    (folder / "test_kernels.py").write_text(
        "import pytest\n"
        "from doubles import gpu\n"
        "calls = iter(range(10**9))\n"
        "def test_gemm(kernelscope_bench, request):\n"
        f"    kernelscope_bench(lambda: ({work}), {options})\n"
        f"    {then}\n"
    )


def baseline_of(suite):
    (path,) = (suite / "kernelscope-baselines").iterdir()
    return path


@pytest.mark.parametrize(
    ("ns", "arguments", "status", "finding"),
    [
        (51_500, [], 0, "same, 1.030 times"),
        (40_000, [], 0, "faster, 0.800 times"),
        (55_000, [], 1, "slower, 1.100 times"),
        (52_500, [], 0, "can't be ruled out"),
        (51_500, ["--kernelscope-fail-above=2%"], 1, "margin 2%"),
        (55_000, ["-o", "kernelscope_fail_above=20%"], 0, "margin 20%"),
        (50_000, ["--kernelscope-fail-above=0.05"], 4, "Give a percentage"),
        (50_000, ["--kernelscope-baselines=elsewhere"], 1, "There is no baseline"),
    ],
)
def test_only_a_regression_fails(suite, ns, arguments, status, finding):
    before = baseline_of(suite).read_bytes()
    actual, output = run_pytest(suite, *arguments, ns=ns)
    assert actual == status and finding in output, output
    assert baseline_of(suite).read_bytes() == before


def test_a_baseline_from_another_kind_of_card_is_refused(suite):
    path = baseline_of(suite)
    path.write_text(path.read_text().replace("Test double", "A100"))
    status, output = run_pytest(suite)
    assert status == 1 and "another kind of card" in output and "A100" in output, output


def test_a_baseline_with_another_cache_policy_is_refused(suite):
    status, output = run_pytest(suite, CACHE="none")
    assert status == 1 and "its cache_control is 'region', not 'none'" in output, output


@pytest.mark.parametrize(
    ("options", "finding"), [("", "Pass count_copies=True"), ("count_copies=True", "slower, 1.400")]
)
def test_a_kernel_added_to_a_copy_does_not_pass_as_faster(tmp_path, options, finding):
    write_test(tmp_path, "gpu.copy(64, 50_000)", options)
    assert run_pytest(tmp_path, "--kernelscope-save")[0] == 0
    write_test(tmp_path, "gpu.copy(64, 50_000), gpu.launch('k', 20_000)", options)
    status, output = run_pytest(tmp_path)
    assert status == 1 and finding in output, output


def test_the_summary_names_the_warnings_of_both_sides(tmp_path):
    plain, with_copy = "gpu.launch('k', 50_000)", "gpu.launch('k', 50_000), gpu.copy(64, 90_000)"
    for work, options, line in [
        (with_copy, ["--kernelscope-save"], r"us, saved; warnings: copies"),
        (plain, [], r"us, same, .*\); baseline's warnings: copies"),
        (with_copy, [], r"us, same, .*; warnings: copies"),
    ]:
        write_test(tmp_path, work)
        status, output = run_pytest(tmp_path, *options)
        assert status == 0 and re.search(line, output), output


def test_a_folder_outside_the_project_works_in_the_form_that_the_error_gives(tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    (project / "pytest.ini").touch()
    write_test(project, "gpu.launch('k', 50_000)")
    assert run_pytest(project, "--kernelscope-save", "--kernelscope-baselines", "../h100")[0] == 0
    status, output = run_pytest(project, "--kernelscope-baselines", "../h100")
    assert status == 1 and "--kernelscope-baselines=FOLDER. With a space" in output, output
    assert run_pytest(project, "--kernelscope-baselines=../h100")[0] == 0


@pytest.mark.parametrize(
    "ending",
    [
        "assert False",
        "pytest.skip()",
        "pytest.xfail()",
        "raise KeyboardInterrupt",
        "request.addfinalizer(lambda: 1 / 0)",
    ],
)
def test_a_test_that_does_not_pass_leaves_its_baseline_alone(suite, ending):
    before = baseline_of(suite).read_bytes()
    write_test(suite, "gpu.launch('gemm', 5000)", then=ending)
    _, output = run_pytest(suite, "--kernelscope-save")
    assert "collected 1 item" in output and "us, saved" not in output, output
    assert baseline_of(suite).read_bytes() == before


@pytest.mark.parametrize("arguments", [[], ["--kernelscope-save"]])
@pytest.mark.parametrize(
    ("work", "options", "finding"),
    [
        ("gpu.launch()", "max_runs=4", "This measurement has too few calls (4)"),
        ("next(calls) % 4 or gpu.launch()", "max_runs=20", "launched nothing in most calls"),
    ],
)
def test_a_result_that_could_never_fail_is_refused(suite, work, options, finding, arguments):
    before = baseline_of(suite).read_bytes()
    write_test(suite, work, options)
    status, output = run_pytest(suite, *arguments)
    assert status == 1 and finding in output, output
    assert baseline_of(suite).read_bytes() == before


@pytest.mark.parametrize(("runs", "finding"), [(4, "baseline has too few"), (5, "slower, 10.000")])
def test_a_baseline_needs_five_calls(gpu, suite, runs, finding):
    kernelscope.bench(lambda: gpu.launch("gemm", 5000), max_runs=runs).save(baseline_of(suite))
    status, output = run_pytest(suite)
    assert status == 1 and finding in output, output


@pytest.mark.parametrize("arguments", [[], ["--kernelscope-save"]])
@pytest.mark.parametrize(
    ("folder", "cause"), [("notes", "It is a file"), ("notes/h100", "Not a directory")]
)
def test_a_file_in_the_folders_place_is_explained(suite, folder, cause, arguments):
    (suite / "notes").touch()
    status, output = run_pytest(suite, f"--kernelscope-baselines={folder}", *arguments)
    assert status == 1 and cause in output and "Name another folder" in output, output
    assert "Error" not in output


def test_a_damaged_baseline_is_refused(suite):
    baseline_of(suite).write_text(json.dumps({"median": 1}))
    status, output = run_pytest(suite)
    assert status == 1 and "Can't read" in output and "--kernelscope-save" in output, output


def test_two_measurements_in_a_test_need_names(suite):
    (suite / "test_kernels.py").write_text(
        "import os\n"
        "from doubles import gpu\n"
        "def test_many(kernelscope_bench):\n"
        "    for name in os.environ['NAMES']:\n"
        "        kernelscope_bench(gpu.launch, name=name)\n"
    )
    options = "--kernelscope-save", "--kernelscope-baselines=new"
    status, output = run_pytest(suite, *options, NAMES="aba")
    assert status == 1 and "its own name=" in output, output
    assert run_pytest(suite, *options, NAMES="ab")[0] == 0
    assert len(list((suite / "new").iterdir())) == 2


def test_every_test_gets_a_file_of_its_own_inside_the_folder(tmp_path):
    keys = ["t[a/b]", "t[a.b]", "t[A.B]", "../../t", "t" * 999, "t" * 998, "\udcff"]
    paths = [baseline_path(tmp_path, key) for key in keys]
    assert len({path.name.lower() for path in paths}) == len(keys)
    assert all(path.parent == tmp_path and len(path.name) < 150 for path in paths)


def test_the_plugin_costs_other_test_suites_no_import():
    code = "import sys, kernelscope.timing.pytest_plugin; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
