"""`explain` on a few of the flawed and mended kernels. benchmarks/flaws scores it on them all."""

import importlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

import kernelscope

FLAWS = Path(__file__).parents[2] / "benchmarks/flaws"


@pytest.mark.usefixtures("torch")
@pytest.mark.parametrize("pair", ["own_tables", "fetch_and_blend", "leader_works", "plain_copy"])
def test_the_planted_flaw_comes_first_with_about_its_gain(pair, tmp_path, monkeypatch):
    subprocess.run([sys.executable, FLAWS / "record.py", tmp_path, "--only", pair], check=True)
    monkeypatch.syspath_prepend(FLAWS)
    (folder,) = tmp_path.glob(f"*/{pair}")
    scored = importlib.import_module("score").score(folder)
    print(scored)
    assert scored.is_right and scored.promise_after <= 1.15
    assert not abs(scored.promised_pct - scored.measured_pct) > 25


def test_a_large_bf16_matmul_is_at_its_limit(torch):
    matrix = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
    assert kernelscope.explain(lambda: matrix @ matrix).findings().Rule[0] == "at-limit"


def test_a_graphs_kernel_is_promised_about_what_a_direct_launch_is(torch):
    columns = torch.randn(8192, 8192, device="cuda").t()
    rows, graph = torch.empty(8192, 8192, device="cuda"), torch.cuda.CUDAGraph()
    direct = kernelscope.explain(lambda: rows.copy_(columns)).findings().iloc[0]
    with torch.cuda.graph(graph):
        rows.copy_(columns)
    explained = kernelscope.explain(graph.replay, setup=lambda: rows.copy_(columns))
    print(explained)
    replayed = explained.findings().iloc[0]
    assert direct.Rule == replayed.Rule == "uncoalesced"
    assert 1 / replayed.Speedup == pytest.approx(1 / direct.Speedup, abs=0.25)


def test_a_command_gets_counters_lines_and_instruction_counts(tmp_path):
    source, program = Path(__file__).with_name("run") / "program.cu", tmp_path / "program"
    subprocess.run(["nvcc", "-arch=native", "-lineinfo", source, "-o", program], check=True)
    command = [sys.executable, "-m", "kernelscope", "explain", "-o", tmp_path / "p.json"]
    command += ["-k", "work", "--", program, "work"]
    text = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stderr
    print(text)
    assert "work  program.cu:" in text and "limited by" in text
    profile = kernelscope.load(tmp_path / "p.json")
    counted = profile.hotspots().instructions().InstructionsExecuted.sum()
    assert counted == pytest.approx(profile.samples()["smsp__inst_executed.sum"].iloc[0], rel=0.02)


@pytest.mark.usefixtures("torch")
def test_a_models_slowest_kernels_are_explained_with_their_operators(tmp_path):
    program = Path(__file__).with_name("run") / "training.py"
    command = [sys.executable, "-m", "kernelscope", "explain", "--slowest", "2"]
    command += ["-o", tmp_path / "p.json", "--", sys.executable, program]
    text = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stderr
    print(text)
    assert text.count("limited by") == 2 == len(kernelscope.load(tmp_path / "p.json").samples()) / 3
    assert len(re.findall(r"It is launched by aten::\w+ .*training\.py:\d+\.", text)) == 2
