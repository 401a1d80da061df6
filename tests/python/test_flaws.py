"""The flawed and mended kernels in benchmarks/flaws: their machine code, and their recorder."""

import ctypes
import dataclasses
import functools
import importlib.util
import json
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest

import kernelscope
from kernelscope._native.nvdisasm import find_nvdisasm

FOLDER = Path(__file__).resolve().parents[2] / "benchmarks/flaws"
sys.path.append(str(FOLDER))

import cuda_code  # noqa: E402
import record  # noqa: E402
import varied  # noqa: E402
from corpus import BY_RULE, PAIRS, SMS  # noqa: E402
from counters import COUNTERS  # noqa: E402
from measuring import disagreement  # noqa: E402
from pairs import AT_LIMIT, FLAWED, KERNELS, MENDED  # noqa: E402

NAMED = {pair.name: pair for pair in PAIRS}


def each(pairs):
    return pytest.mark.parametrize("pair", list(pairs), ids=lambda pair: pair.name)


def of_rules(*rules):
    return each(pair for pair in PAIRS if pair.rule in rules)


class Code(NamedTuple):
    instructions: list[tuple[str, set[tuple[str, int]]]]  # each with the lines that lead to it
    registers: int
    shared_bytes: int

    def count(self, opcode, on=None):
        """With `on`, only those on that pair's marked lines."""
        marked = on and {(on.source.name, line) for line in on.lines}
        return sum(
            bool(re.match(opcode, text) and (not on or marked & lines))
            for text, lines in self.instructions
        )


@functools.cache
def disassemble(cubin):
    if not find_nvdisasm():
        pytest.skip("needs nvdisasm")
    listing = subprocess.check_output([find_nvdisasm(), "-gi", cubin], text=True)
    registers = dict(re.findall(r"REGCOUNT.*?index@\((\w+)\).*?(0x\w+)", listing, re.S))
    shared = dict(re.findall(r"^\.nv\.shared\.(\w+):\s+\.zero\s+(\d+)", listing, re.M))
    kernels = {}
    for symbol, text in re.findall(r"^\.text\.(\w+):(.*?)(?=^//-|\Z)", listing, re.M | re.S):
        instructions, lines = [], set()
        for places, instruction in re.findall(r"(.*?)/\*\w+\*/ +(?:@\S+ )?(.*?) ?;", text, re.S):
            found = re.findall(r'([^/"]+)", line (\d+)', places)
            lines = {(file, int(line)) for file, line in found} or lines
            instructions.append((instruction, lines))
        kernels[symbol] = Code(instructions, int(registers[symbol], 16), int(shared.get(symbol, 0)))
    return kernels


@functools.cache
def cuda_cubin():
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc")
    return cuda_code.compile_all(90)


@functools.cache
def compile_offline(framework):
    """In another process, as NVRTC crashes on the doubles' driver."""
    if not importlib.util.find_spec(framework):
        pytest.skip(f"needs {framework}")
    printed = subprocess.check_output([sys.executable, FOLDER / "compile_offline.py", framework])
    return json.loads(printed.splitlines()[-1])


def code_of(pair):
    if pair.framework == "cuda":
        kernels, image = disassemble(cuda_cubin()), cuda_cubin().read_bytes()
        return [kernels[cuda_code.symbol(image, pair, side)] for side in pair.sides]
    return [
        disassemble(cubin)[symbol]._replace(shared_bytes=shared_bytes)
        for cubin, symbol, shared_bytes in compile_offline(pair.framework)[pair.name]
    ]


def test_each_rule_has_three_open_pairs_and_each_flaw_has_one_set_aside():
    assert len(BY_RULE) == 16 and len(NAMED) == len(PAIRS)
    for rule in BY_RULE:
        counts = Counter(pair.set_aside for pair in PAIRS if pair.rule == rule)
        assert counts[False] >= 3 and bool(counts[True]) == (rule != AT_LIMIT)
    assert " ".join(pair.name for pair in PAIRS if pair.set_aside and not pair.file) == (
        "centred_records tree_sums ring_filter bias_gradient hot_cells summed_pulls logistic_loss "
        "best_matches rms_norm running_sums serial_scan tensor_norms tone_curve unsplit_gemv "
        "coded_size"
    )


def test_the_later_pairs_are_set_aside_and_have_a_visible_flaw_of_each_rule():
    later = [pair for pair in PAIRS if pair.file]
    assert len(later) == 20 and all(pair.set_aside for pair in later)
    assert {pair.rule for pair in later if not pair.hidden} == BY_RULE.keys() - {AT_LIMIT}


def test_every_flaw_is_marked_and_every_mark_is_a_flaw():
    texts = "".join(path.read_text() for path in KERNELS.glob("*.*"))
    marks = Counter(re.findall(r"flaw: (\w+)", texts))
    assert marks == {pair.name: len(pair.lines) for pair in PAIRS if pair.rule != AT_LIMIT}


def test_the_arguments_are_the_kernels_parameters():
    """The driver would take any."""
    dtypes = {"float": "float32", "half": "float16", "int": "int32", "char": "uint8"}
    for pair in (pair for pair in PAIRS if pair.framework == "cuda"):
        listed = re.search(rf"\b{pair.name}\((.*?)\)", pair.source.read_text(), re.S)[1]
        declared = [
            (name, dtypes[re.search("|".join(dtypes), type_)[0]] if "*" in type_ else type_.strip())
            for type_, name in re.findall(r"(.*?)(\w+)(?:,\s(?!\d)|$)", listed, re.S)
        ]
        given = [(name, getattr(value, "dtype", "int")) for name, value in pair.arguments.items()]
        assert given == declared, pair.name


def test_the_catalogue_has_every_counter():
    assert kernelscope.metrics.passes(COUNTERS, chip="H100") <= 18


def opcodes(code):
    return [text for text, _ in code.instructions]


@each(pair for pair in PAIRS if pair.source and pair.rule != AT_LIMIT)
def test_the_sides_differ(pair):
    flawed, mended = code_of(pair)
    unlabelled = [re.sub(r"`\(.*?\)", "", str(opcodes(code))) for code in (flawed, mended)]
    is_same = unlabelled[0] == unlabelled[1] and flawed.shared_bytes == mended.shared_bytes
    assert not is_same or pair.shape != pair.shape_of(MENDED)


LOCAL, DOUBLE, TENSOR = "LDL|STL", r"D(ADD|MUL|FMA)|F2F\.F64", "HG?MMA"
WIDE, NARROW = r"(LDG|STG)\S*\.128", r"(LDG|STG)\.(?!\S*128)"
ON_THE_LINE = {
    "uncoalesced": "LDG|STG",
    "bank-conflicts": "LDS",
    "local-memory": LOCAL,
    "atomics": "REDG|ATOMG",
    "divergence": "BRA|EXIT",
    "fp64": DOUBLE,
    "slow-math": "CALL|MUFU|F2I",
    "no-tensor-cores": "FFMA",
    "narrow-loads": NARROW,
    "memory-latency": "LDG",
    "barrier-imbalance": "BAR",
    "sm-imbalance": "FFMA|LDG",
}


@of_rules(*ON_THE_LINE)
def test_the_flaws_instructions_are_on_the_marked_lines(pair):
    flawed, _ = code_of(pair)
    assert flawed.count(ON_THE_LINE[pair.rule], on=pair)


@each(pair for pair in PAIRS if pair.source)
def test_local_memory_and_doubles_are_only_where_they_were_planted(pair):
    # These two have them on paths that never run, which is no flaw.
    never_run = {("sines", FLAWED), ("cold_path", MENDED)}
    for side, code in zip(pair.sides, code_of(pair), strict=True):
        if (pair.name, side) not in never_run:
            assert bool(code.count(LOCAL)) == ((pair.rule, side) == ("local-memory", FLAWED))
            assert bool(code.count(DOUBLE)) == ((pair.rule, side) == ("fp64", FLAWED))


@of_rules("no-tensor-cores")
def test_only_the_mended_product_uses_tensor_cores(pair):
    flawed, mended = code_of(pair)
    assert mended.count(TENSOR) and not flawed.count(TENSOR) and not mended.count("FFMA")


@of_rules("narrow-loads")
def test_only_the_mended_kernel_moves_16_bytes_at_once(pair):
    flawed, mended = code_of(pair)
    assert mended.count(WIDE) and not mended.count(NARROW) and not flawed.count(WIDE)


@of_rules("slow-math")
def test_the_mended_math_is_under_half_as_long(pair):
    flawed, mended = code_of(pair)
    if pair.framework == "warp":  # its compiler unrolls the cheaper loop much further
        assert flawed.count("MUFU", on=pair) and not mended.count("", on=pair)
    else:
        assert mended.count("", on=pair) < flawed.count("", on=pair) / 2


@pytest.mark.parametrize(
    ("name", "in_flight"),
    [("fetch_and_blend", 8), ("four_lists", 4), ("masked_sum", 2), ("running_sums", 8)],
)
def test_only_the_mended_kernel_has_several_loads_in_flight(name, in_flight):
    def most_in_flight(code):
        """Loads that follow each other with no branch and no use of a float between them."""
        letters = "".join(text[0] for text in opcodes(code) if re.match("LDG|BRA|F", text))
        return max(map(len, re.findall("L+", letters)))

    assert list(map(most_in_flight, code_of(NAMED[name]))) == [1, in_flight]


def resident_blocks(code, threads):
    """On one of sm_90's SMs."""
    registers = -(-code.registers // 8) * 8 * threads
    return min(32, 2048 // threads, 65536 // registers, 228 * 1024 // max(code.shared_bytes, 1))


@of_rules("occupancy", "small-grid", "tail")
def test_only_the_mended_launch_fills_the_gpu(pair):
    def is_flawed(side, code):
        blocks, threads = pair.shape_of(side)
        resident = resident_blocks(code, threads)
        return {
            "occupancy": resident * threads <= 1024,
            "small-grid": blocks < SMS,
            "tail": blocks > SMS * resident and blocks % (SMS * resident) > 0,
        }[pair.rule]

    assert list(map(is_flawed, pair.sides, code_of(pair))) == [True, False]


@pytest.mark.parametrize(
    ("flawed", "mended", "words"),
    [
        ([1, 0.000001], [1, 0], None),
        ([1, 2.001], [1, 2], "differ by 0.00029"),
        ([1, np.nan], [1, 2], "differ by nan"),
        ([1, np.inf], [1, np.inf], "not finite"),
        ([0, 0], [0, 0], "empty"),
    ],
)
def test_outputs_must_agree_and_hold_something(flawed, mended, words):
    problem = disagreement(NAMED["row_sums"], np.array(flawed), np.array(mended))
    assert words in problem if words else problem is None


def test_a_launch_gives_the_driver_its_sides_kernel_shape_and_arguments(monkeypatch):
    calls, pair = {}, NAMED["grand_total"]

    def call_driver(name, *arguments):
        calls[name] = arguments

    cuda_cubin()
    torch = SimpleNamespace(cuda=SimpleNamespace(get_device_capability=lambda: (9, 0)))
    monkeypatch.setitem(sys.modules, "torch", torch)
    launchers = importlib.import_module("launchers")
    del sys.modules["launchers"]
    monkeypatch.setattr(launchers, "_call_driver", call_driver)
    array = SimpleNamespace(data_ptr=lambda: 1 << 40)
    launch = launchers.prepare(pair, MENDED, {"x": array, "out": array, "count": 7})
    launch()
    assert calls["cuModuleGetFunction"][2] == b"_Z11grand_totalILb0EEvPK6float4Pfi"
    _, *shape, _, addresses, _ = calls["cuLaunchKernel"]
    assert shape == [16 * SMS, 1, 1, 256, 1, 1, 0]
    assert ctypes.c_uint64.from_address(addresses[0]).value == 1 << 40
    assert ctypes.c_int.from_address(addresses[2]).value == 7


# No kernel runs on the doubles, so this makes the outputs up, and plays each pair's mishap.
LAUNCHERS = """
import os, time, numpy
from doubles import gpu

seen = []

def make_arguments(pair):
    seen.append(pair)
    mishap = os.environ.get(f"MISHAP_{pair.name}")
    if mishap == "crash": os._exit(1)
    if mishap == "needs a new process" and len(seen) > 1: os._exit(1)
    if mishap == "hang": time.sleep(60)
    if mishap == "fault": gpu.launch(faults=True)
    if mishap == "no counters": gpu.fail("cuptiRangeProfilerEnable")
    if mishap == "refusal": gpu.fail("cuptiRangeProfilerEnable", 35)
    return iter([2.0 if mishap == "mismatch" else 1.0, 1.0])

def prepare(pair, side, arguments):
    return lambda: gpu.launch(side, {"flawed": 400_000, "mended": 100_000}[side], grid=132)

def output_of(launch, outputs):
    launch()
    return numpy.full(4, next(outputs))
"""


@pytest.fixture
def recorder(gpu, tmp_path, monkeypatch, capsys):
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc")
    (tmp_path / "launchers.py").write_text(LAUNCHERS)
    (tmp_path / "torch.py").touch()
    monkeypatch.syspath_prepend(tmp_path)

    def run(*arguments, **mishaps):
        with monkeypatch.context() as patch:
            for name, mishap in mishaps.items():
                patch.setenv(f"MISHAP_{name}", mishap)
            status = record.main([str(tmp_path), *arguments])
        return status, "".join(capsys.readouterr())

    return run


def label(folder):
    return json.loads((folder / "label.json").read_text())


def test_a_recording_goes_on_after_failures_and_resumes(recorder, tmp_path):
    only = ("--only", "swapped_axes", "grand_total", "ring_filter", "plain_copy", "row_sums")
    mishaps = {"swapped_axes": "crash", "ring_filter": "fault", "grand_total": "mismatch"}
    status, text = recorder(*only, **mishaps)
    assert status == 1 and text.endswith("3 failed, 2 recorded.\n")
    assert "differ by 0.5" in text and (tmp_path / "open/grand_total/counters.json").exists()
    status, text = recorder(*only, grand_total="needs a new process")
    assert status == 0 and text.endswith("3 recorded, 2 kept.\n")

    folder = tmp_path / "set-aside/ring_filter"
    found = label(folder)
    assert (found["rule"], found["problems"]) == ("local-memory", [])
    assert "past[step" in (KERNELS / found["file"]).read_text().split("\n")[found["lines"][0] - 1]
    counted = kernelscope.load(folder / "counters.json").samples()
    assert list(counted.Annotation) == [FLAWED, MENDED] and "sm__cycles_active.max" in counted
    assert found["median_ns"] == {FLAWED: 400_000, MENDED: 100_000}
    for side in (FLAWED, MENDED):
        assert side in kernelscope.load(folder / f"{side}.times.json").tables["kernels"]["name"]
        spots = kernelscope.load(folder / f"{side}.explained.json").hotspots()
        assert list(spots.kernels().Kernel) == [side]
        assert spots.instructions().InstructionsExecuted.sum() > 0
    assert list(label(tmp_path / "open/plain_copy")["median_ns"]) == [MENDED]


def test_a_recording_is_scored(recorder, tmp_path, capsys):
    """The doubles' kernels keep every unit full, so nothing is promised, though 75% is saved."""
    assert recorder("--only", "swapped_axes", "plain_copy")[0] == 0
    importlib.import_module("score").main([str(tmp_path / "open")])
    text = capsys.readouterr().out
    assert "for 1 of 2." in text and "median of 75.0 points" in text and "mended: none" in text


def test_explain_keeps_its_score_on_the_recorded_pairs(tmp_path):
    score = importlib.import_module("score")
    shutil.unpack_archive(score.RECORDED, tmp_path)
    scores = [score.score(pair) for pair in score.whole_pairs_in(tmp_path)]
    assert {one.name for one in scores} == NAMED.keys()
    assert sum(one.is_right for one in scores) >= 0.9 * len(scores)
    errors = score.errors_of(scores)
    assert np.median(errors) <= 7 and max(errors) <= 25
    assert all(one.is_right for one in scores if one.planted == AT_LIMIT)


def test_explain_keeps_its_score_on_the_varied_pairs(tmp_path):
    score = importlib.import_module("score")
    shutil.unpack_archive(FOLDER / "varied.tar.xz", tmp_path)
    scores = [score.score(pair) for pair in score.whole_pairs_in(tmp_path)]
    assert {one.name for one in scores} == {pair.name for pair in varied.PAIRS}
    assert sum(one.is_right for one in scores) >= 0.9 * len(scores)
    assert np.median(score.errors_of(scores)) <= 7
    far_off = {one.name for one in scores if abs(one.promised_pct - one.measured_pct) > 25}
    assert far_off <= {
        *("costly_last", "spare_tiles", "split_index", "spread_tree"),  # mended only in part
        *("cubic_gelu", "long_lists"),  # mending also removes another flaw
    }


@pytest.mark.parametrize(
    ("pair", "words"),
    [("third_wave", "Follow them together"), ("ieee_matmul", "along the summed axis")],
)
def test_advice_fits_the_code_and_is_the_only_verdict(tmp_path, pair, words):
    shutil.unpack_archive(importlib.import_module("score").RECORDED, tmp_path)
    profile = kernelscope.load(tmp_path / "open" / pair / "mended.explained.json")
    assert words in profile.explain().findings().Advice[0]
    assert not profile.findings().Rule.str.endswith("-bound").any()


def test_each_varied_pair_in_cuda_has_both_its_kernels():
    cuda_cubin()
    image = cuda_code.compile_all(90, KERNELS / "varied").read_bytes()
    for pair in (pair for pair in varied.PAIRS if pair.framework == "cuda"):
        sides = {(cuda_code.symbol(image, pair, side), pair.shape_of(side)) for side in pair.sides}
        assert len(sides) == 2


def test_a_failed_step_spares_the_others(recorder, tmp_path):
    status, text = recorder("--only", "row_sums", row_sums="no counters")
    assert status == 1 and "save_counters" in text
    assert label(tmp_path / "open/row_sums")["median_ns"].keys() == {FLAWED, MENDED}


def test_a_pair_that_hangs_is_ended(recorder):
    status, text = recorder("--only", "row_sums", "--timeout", "0.5", row_sums="hang")
    assert status == 1 and "more than 0.5 s" in text


def test_refused_counters_end_the_recording(recorder, tmp_path):
    status, text = recorder("--only", "swapped_axes", "row_sums", swapped_axes="refusal")
    assert status == 1 and "No pair can be recorded" in text
    assert not (tmp_path / "open/row_sums").exists()


def test_nothing_starts_without_its_framework_or_after_the_budget(recorder, monkeypatch):
    monkeypatch.setitem(sys.modules, "warp", None)
    status, text = recorder("--only", "warp")
    assert status == 0 and text.count("skipped as warp is not installed") == 4
    assert recorder("--only", "tail", "--budget", "0") == (1, "5 left for the next run.\n")


def test_an_edited_pair_is_recorded_again(tmp_path):
    pair = NAMED["row_sums"]
    (tmp_path / "label.json").write_text(json.dumps(record.label_of(pair) | {"problems": []}))
    assert record.is_recorded(pair, tmp_path)
    assert not record.is_recorded(dataclasses.replace(pair, tolerance=1), tmp_path)


def test_the_rules_take_turns():
    assert [pair.rule for pair in record.choose([])[:32]] == 2 * list(BY_RULE)


def test_an_unknown_name_is_refused_with_the_known_ones(tmp_path, capsys):
    with pytest.raises(SystemExit):
        record.main([str(tmp_path), "--only", "rowsums"])
    assert re.search("rowsums is none of these: .* row_sums", capsys.readouterr().err)
