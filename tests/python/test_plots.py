import math
import subprocess
import sys
from typing import Annotated

import matplotlib
import numpy as np
import pandas as pd
import pytest

import kernelscope
from kernelscope._native.profile import Tables
from kernelscope.frames.values import Encoder
from kernelscope.plots.decorator import plot
from kernelscope.plots.labels import number_label
from kernelscope.plots.options import col_panel, row_panel
from kernelscope.plots.visualization import visualize
from kernelscope.profile import Live, Profile

pytestmark = pytest.mark.filterwarnings("error")

SIZES = [{"n": 1}, {"n": 2}]
GRID = [{"n": n, "kind": kind} for n in (1, 2) for kind in ("x", "y")]


def results(configs=SIZES, annotations=("a", "b"), metrics=("time",), value=None, baseline=None):
    """A sweep whose value is (the annotation's number) x (the config's number), both from 1."""
    tables, encoder = Tables(), Encoder()
    tables.set("function", "gemm")
    if baseline:
        tables.set("normalize_against", baseline)
    tables.append("processes", {"host": ["box"]})
    tables.append("devices", {"process": [0], "name": ["H100"]})
    tables.append("parameters", {"name": list(configs[0])})
    tables.append("configs", {"label": [""] * len(configs)})
    tables.append("metrics", {"name": metrics, "unit": [f"{name} unit" for name in metrics]})
    for config, arguments in enumerate(configs):
        texts = [encoder.encode(argument) for argument in arguments.values()]
        where = {"config": [config] * len(texts), "parameter": range(len(texts))}
        tables.append("arguments", {**where, "value": texts})
        for number, annotation in enumerate(annotations, 1):
            region = [tables.row_count("regions")] * len(metrics)
            values = [number * (config + 1) if value is None else value] * len(metrics)
            place = {"config": [config], "run": [0], "device": [0]}
            tables.append("regions", {**place, "annotation": [annotation]})
            tables.append(
                "results", {"region": region, "metric": range(len(metrics)), "value": values}
            )
    return Profile(tables, Live([cell for config in configs for cell in config.values()]))


def drawn(profile, filename=None, sweep=None, **options):
    figures = []
    decorated = plot(filename, plot_callback=figures.append, **options)(sweep or (lambda: profile))
    assert decorated() is profile
    return figures[0]


def ticks(axes):
    return [label.get_text() for label in axes.get_xticklabels()]


def series(axes):
    named = [line for line in axes.lines if not line.get_label().startswith("_child")]
    return {line.get_label(): list(line.get_ydata()) for line in named}


def legend(figure):
    (found,) = filter(None, (axes.get_legend() for axes in figure.axes))
    return [text.get_text() for text in found.get_texts()]


def test_each_annotation_is_a_series(tmp_path):
    figure = drawn(results(GRID), tmp_path / "new/plot.png")
    (axes,) = figure.axes
    assert series(axes) == {"a": [1, 2, 3, 4], "b": [2, 4, 6, 8]}
    assert ticks(axes) == ["n=1, kind=x", "n=1, kind=y", "n=2, kind=x", "n=2, kind=y"]
    assert axes.get_ylabel() == "time (time unit)"
    assert axes.get_ylim()[0] == 0
    assert [text.get_text() for text in figure.texts] == ["gemm", "H100 on box"]
    assert (tmp_path / "new/plot.png").read_bytes().startswith(b"\x89PNG")


def test_each_metric_gets_a_panel_with_its_unit():
    figure = drawn(results(metrics=("time", "bytes")), metric=["bytes", "time"])
    labels = [axes.get_ylabel() for axes in figure.axes]
    assert labels == ["bytes (bytes unit)", "time (time unit)"]


def test_panels_take_their_parameters_off_the_axis():
    figure = drawn(results(GRID), row_panels=["kind"])
    assert [axes.get_title() for axes in figure.axes] == ["kind=x", "kind=y"]
    assert ticks(figure.axes[1]) == ["n=1", "n=2"]
    assert series(figure.axes[1])["a"] == [2, 4]


def test_type_annotations_can_choose_the_panels():
    profile = results(GRID[:3])

    def sweep(n: row_panel = 0, kind: Annotated[str, col_panel] = ""):
        return profile

    figure = drawn(profile, sweep=sweep)
    assert figure.axes[0].get_gridspec().get_geometry() == (2, 2)
    assert figure.axes[2].get_title() == "n=2, kind=x"
    assert series(figure.axes[3]) == {}


def test_variants_split_only_their_annotations():
    (axes,) = drawn(results(GRID), variant_fields=["kind"], variant_annotations=["b"]).axes
    assert series(axes) == {"a": [1.5, 3.5], "b kind=x": [2, 6], "b kind=y": [4, 8]}


def test_a_parameter_left_off_the_axis_is_not_averaged_away():
    (axes,) = drawn(results(GRID, annotations=["a"]), x_keys=["n"]).axes
    assert series(axes) == {"a kind=x": [1, 3], "a kind=y": [2, 4]}
    (axes,) = drawn(results([{"n": 1, "m": 5}, {"n": 2, "m": 6}]), x_keys=["n"]).axes
    assert list(series(axes)) == ["a", "b"]


@pytest.mark.parametrize(
    ("kind", "tick", "value"), [("avg", "Avg", 1.5), ("geomean", "Geomean", 2**0.5)]
)
def test_an_aggregate_is_one_more_tick(kind, tick, value):
    (axes,) = drawn(results(annotations=["a"]), show_aggregate=kind, plot_type="bar").axes
    assert ticks(axes) == ["n=1", "n=2", tick]
    assert [bar.get_height() for bar in axes.containers[0]] == pytest.approx([1, 2, value])


def test_the_baseline_is_in_the_y_label():
    (axes,) = drawn(results(baseline="b"), ylabel="Time").axes
    assert axes.get_ylabel() == "Time relative to b"
    assert series(axes) == {"a": [0.5, 0.5], "b": [1, 1]}


def test_forty_series_all_look_different():
    names = [f"kernel {number}" for number in range(40)]
    figure = drawn(results(annotations=names))
    assert legend(figure) == names
    assert len({(line.get_color(), line.get_marker()) for line in figure.axes[0].lines}) == 40


def test_dicts_and_arrays_get_ticks_of_their_own():
    configs = [{"p": {"tile": 1}}, {"p": {"tile": 2}}, {"p": np.ones(9)}, {"p": np.ones(9)}]
    assert ticks(drawn(results(configs)).axes[0]) == [
        *("p={'tile': 1}", "p={'tile': 2}"),
        *("p=ndarray(9, float64)", "p=ndarray(9, float64) #2"),
    ]


@pytest.mark.parametrize("plot_type", ["line", "bar"])
def test_a_sweep_without_values_is_still_labelled(tmp_path, plot_type):
    options = {"plot_type": plot_type, "annotate_points": True, "show_aggregate": "geomean"}
    figure = drawn(results(value=math.nan), tmp_path / "plot.png", **options)
    assert legend(figure) == ["a", "b"]
    assert ticks(figure.axes[0]) == ["n=1", "n=2", "Geomean"]


def test_labels_stay_literal(tmp_path):
    awkward = r"_$\oops_^$"
    profile = results([{"n": awkward}], annotations=[awkward], metrics=[awkward])
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure = drawn(profile, tmp_path / "plot.svg", title=awkward)
    assert legend(figure) == [awkward]
    assert (tmp_path / "plot.svg").read_text().count(f"{awkward}</text>") == 3


def test_a_loaded_profile_gives_the_same_picture(tmp_path):
    live = results([{"p": (1, 2)}, {"p": np.ones(3)}, {"p": max}, {"p": None}])
    live.save(tmp_path / "p.json")
    drawn(live, tmp_path / "live.png")
    drawn(kernelscope.load(tmp_path / "p.json"), tmp_path / "loaded.png")
    assert (tmp_path / "live.png").read_bytes() == (tmp_path / "loaded.png").read_bytes()


def test_a_csv_file_plots_like_its_frame(tmp_path):
    frame = results([{"n": 1, "p": {"k": 1}}, {"n": 1, "p": {"k": 2}}]).to_dataframe()
    frame.to_csv(tmp_path / "p.csv", index=False)
    returned = visualize(tmp_path / "p.csv", None, None, None, filename=tmp_path / "csv.png")
    visualize(frame, None, None, None, filename=tmp_path / "frame.png")
    assert returned["AvgValue"].tolist() == frame["AvgValue"].tolist()
    assert (tmp_path / "csv.png").read_bytes() == (tmp_path / "frame.png").read_bytes()


def test_print_data_shows_the_plotted_values(capsys):
    drawn(results(), print_data=True)
    assert capsys.readouterr().out.splitlines()[-1].split()[:4] == ["time", "b", "n=2", "4"]


def test_matplotlib_is_left_as_it_was(tmp_path):
    script = """
import sys
from kernelscope.analyze import plot
from kernelscope.visualization import visualize
plot("plot.png")(print)
assert not {"matplotlib", "pandas", "numpy"} & set(sys.modules)
import matplotlib, pandas
before = dict(matplotlib.rcParams)
visualize(pandas.DataFrame({"Annotation": ["a"], "Metric": ["m"], "AvgValue": [1]}))
assert dict(matplotlib.rcParams) == before and "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "plot.png").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {},
            r"Cannot visualize multiple metrics \(2 > 1\) with the @nsight.analyze.plot decorator",
        ),
        ({"metric": "m"}, r"Metric 'm' not found in the profile results\."),
        ({"metric": "x", "x_keys": ["m"]}, r"x_keys names 'm'.*\['n'\]"),
        ({"metric": "x", "variant_annotations": ["c"]}, "'c', which is not an annotation"),
    ],
)
def test_a_mistake_is_named_and_the_results_are_kept(options, message):
    profile = results(metrics=("x", "y"))
    with pytest.raises(ValueError, match=message) as raised:
        drawn(profile, **options)
    assert raised.value.profile is profile


@pytest.mark.parametrize(
    "options",
    [
        {"plot_type": "pie"},
        {"show_aggregate": "sum"},
        {"plot_width": 0},
        {"plot_height": "4"},
        {"row_panels": "n", "col_panels": "n"},
        {"filename": "plot.pgn"},
    ],
)
def test_a_bad_option_fails_before_the_sweep(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        plot(**options)


def test_decorators_in_the_wrong_order_say_why_there_is_no_plot():
    with pytest.warns(RuntimeWarning, match="Put it above @analyze.kernel"):
        plot(None)(lambda: None)()


def test_a_raw_frame_is_refused():
    with pytest.raises(ValueError, match="'AvgValue'"):
        visualize(pd.DataFrame({"Annotation": ["a"], "Metric": ["m"], "Value": [1]}))


def test_numbers_are_short():
    numbers = [0, 0.012345, 1.5, 999.9, 26226.4, 2131968, -3e9, 1e-7]
    expected = ["0", "0.0123", "1.5", "1,000", "26,226", "2.13M", "-3G", "1e-07"]
    assert list(map(number_label, numbers)) == expected
