"""What a sweep prints and writes, and what importing gives."""

import importlib
import io
import sys
import tempfile
import types

import pandas as pd
import pytest

import doubles
import kernelscope
import nsight
from kernelscope.sweep import progress
from sweeping import kernel, region


def body(n):
    region("a", n)


def test_csv_files_are_tagged_with_the_function_and_the_call(gpu, tmp_path):
    sweep = kernel(output_csv=True, output_prefix=f"{tmp_path}/new/x_", runs=2)(body)
    sweep(5)
    frame = sweep(6).to_dataframe()
    assert sorted(path.name for path in (tmp_path / "new").iterdir()) == [
        f"x_{kind}_data-body-{call}.csv" for kind in ("processed", "profiled") for call in (0, 1)
    ]
    assert pd.read_csv(tmp_path / "new/x_profiled_data-body-1.csv")["Value"].tolist() == [6, 6]
    stored = pd.read_csv(tmp_path / "new/x_processed_data-body-1.csv")
    pd.testing.assert_frame_equal(stored, frame, check_dtype=False)


def test_the_default_folder_is_made_only_to_be_written_to(gpu, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    kernel(body)(5)
    assert not list(tmp_path.iterdir())
    nsight.analyze.kernel(output_csv=True)(body)(5)
    (path,) = tmp_path.glob("*/processed_data-body-0.csv")
    assert str(path) in capsys.readouterr().out


def test_a_bad_prefix_fails_before_the_body_runs(gpu, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="file"):
        kernel(output_csv=True, output_prefix=f"{tmp_path}/file/")(lambda: pytest.fail("it ran"))()


@pytest.mark.parametrize(
    ("options", "line_count"),
    [
        ({"verbosity": nsight.VerbosityLevel.SILENT}, 0),
        ({"output": "quiet"}, 0),
        ({}, 1),
        ({"output": "progress"}, 1),
        ({"verbosity": nsight.VerbosityLevel.DEBUG}, 3),
        ({"output": "verbose"}, 3),
    ],
)
def test_verbosity_decides_what_is_printed(gpu, capfd, options, line_count):
    nsight.analyze.kernel(configs=[5, 6], **options)(body)()
    out, err = capfd.readouterr()
    assert (len(out.splitlines()), err) == (line_count, "")
    assert ("config 2 of 2: n=6" in out) == (line_count == 3)


@pytest.fixture
def impatient(monkeypatch):
    for name in ("_BAR_DELAY_S", "_BAR_PERIOD_S", "_LINE_PERIOD_S"):
        monkeypatch.setattr(progress, name, 0)


def test_progress_in_a_file_is_clean_text(gpu, impatient, capsys):
    nsight.analyze.kernel(configs=[5, 6], runs=2)(body)()
    lines = capsys.readouterr().out.split("\n")
    assert [line.split()[1] for line in lines[:4]] == ["25%", "50%", "75%", "100%"]
    assert lines[4].startswith("body: profiled 2 configs and 4 launches in ")
    assert all(line.isprintable() for line in lines)


def test_a_terminal_gets_a_bar_and_its_cursor_back_after_an_error(gpu, impatient, monkeypatch):
    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda self: True})()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stdout", terminal)
    with pytest.raises(ZeroDivisionError):
        nsight.analyze.kernel(configs=[5, 0])(lambda n: body(10 // n))()
    shown = terminal.getvalue()
    assert "50% of 2 configs" in shown
    assert shown.rindex("\x1b[?25h") > shown.rindex("\x1b[?25l")
    assert sys.stdout is terminal


def test_a_notebook_gets_a_live_bar(gpu, impatient, monkeypatch, capsys):
    shown = []
    handle = types.SimpleNamespace(update=lambda data, raw: shown.append(data))
    shell = types.SimpleNamespace(kernel=None)
    monkeypatch.setitem(sys.modules, "IPython", types.SimpleNamespace(get_ipython=lambda: shell))
    display = types.SimpleNamespace(display=lambda *_, **__: handle)
    monkeypatch.setitem(sys.modules, "IPython.display", display)
    nsight.analyze.kernel(configs=[5, 6])(lambda n: body(n))()
    assert shown[0]["text/html"].startswith('<progress value="0.500"></progress> &lt;lambda&gt;')
    assert "\x1b" not in capsys.readouterr().out


def test_both_import_names_give_the_same_objects():
    for name in kernelscope.__all__:
        assert getattr(nsight, name) is getattr(kernelscope, name)
    assert nsight.__version__ == kernelscope.__version__
    assert nsight.collection.core.ProfileResults is kernelscope.Profile
    with pytest.raises(AttributeError):
        _ = nsight.nothing


@pytest.mark.parametrize(
    ("module", "names"),
    [
        ("analyze", "kernel plot ignore_failures"),
        ("annotation", "annotate"),
        ("collection.core", "ProfileResults"),
        ("collection.cupti", "__name__"),
        ("collection.ncu", "__name__"),
        ("exceptions", "ProfilerException NCUNotAvailableError CoolingTimeoutError"),
        ("experimental", "collect"),
        ("info_collector", "CollectionScope InfoCollector"),
        ("thermovision", "ThermalController"),
        ("transformation", "aggregate_data"),
        ("utils", "VerbosityLevel NVTX_DOMAIN CUDA_CORE_AVAILABLE"),
        ("visualization", "visualize"),
    ],
)
def test_nsight_pythons_modules_can_be_imported(module, names):
    imported = importlib.import_module(f"nsight.{module}")
    assert imported is importlib.import_module(f"kernelscope.{module}")
    assert all(hasattr(imported, name) for name in names.split())


def test_importing_and_decorating_load_nothing_heavy_and_change_nothing():
    finished = doubles.run("""
        import os, sys
        environment = dict(os.environ)
        import nsight
        nsight.analyze.plot(nsight.analyze.kernel(runs=2)(lambda: None).__name__ + ".png")
        print({"numpy", "pandas", "matplotlib", "rich"} & set(sys.modules))
        print(environment == os.environ, gpu.calls("cuInit"))
    """)
    assert (finished.stdout.split(), finished.stderr) == (["set()", "True", "0"], "")


@pytest.mark.parametrize("package", ["kernelscope", "nsight"])
def test_importing_beside_nsight_python_says_how_to_fix_it(tmp_path, package):
    (tmp_path / "nsight_python-1.1.0.dist-info").mkdir()
    code = f"""
        import sys
        del sys.modules["kernelscope"]  # the doubles have imported it
        sys.path.append(sys.argv[1])
        import {package}
    """
    assert "pip uninstall nsight-python" in doubles.run(code, tmp_path).stderr


def test_the_environment_may_select_the_tool():
    code = "import nsight; print(nsight.get_active_tool() is nsight.Tool.NCU)"
    assert doubles.run(code, NSPY_NCU_INIT_AT_IMPORT="1").stdout == "True\n"
    with pytest.raises(ValueError, match="Invalid tool"):
        nsight.activate("nsys")


@pytest.mark.parametrize("has_pandas", [True, False])
def test_a_first_sweep_gets_its_frame_ready_only_beside_pandas(has_pandas):
    finished = doubles.run(f"""
        import sys, threading
        {"import pandas" if has_pandas else ""}
        import nsight

        @nsight.analyze.kernel(output="quiet")
        def body():
            print("kernelscope.frames.processed" in sys.modules, threading.active_count())
            with nsight.annotate("a"):
                gpu.launch()

        body()
        print("pandas" in sys.modules)
    """)
    assert (finished.stdout.split(), finished.stderr) == (
        [f"{has_pandas}", "1", f"{has_pandas}"],
        "",
    )


def test_a_first_sweep_works_as_python_shuts_down():
    finished = doubles.run("""
        import atexit, nsight, pandas

        @nsight.analyze.kernel(output="quiet")
        def body():
            with nsight.annotate("a"):
                gpu.launch("k", 7)

        atexit.register(lambda: print(body().to_dataframe().AvgValue.item()))
    """)
    assert (finished.stdout, finished.stderr) == ("7.0\n", "")
