"""Every program in examples/ runs, and prints what it promises."""

import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from kernelscope._native.library import library_path

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
SCRIPTS = {
    "hotspots.py": ("cupy", "repulsion"),
    "is_it_faster.py": ("torch", "faster: "),
    "sweep_all_gpus.py": ("triton", "AvgValue"),
    "sweep_matmul.py": ("torch", "tflops"),
    "sweep_variants.py": ("torch", "dram__bytes_read.sum"),
    "warp_sph.py": ("warp", "diff_pressure_kernel"),
}
PROGRAMS = {
    "compare.cu": "times as long as",
    "hotspots.c hotspots_kernel.cu": "attraction",
    "saxpy.c saxpy_kernel.cu": "dram__bytes_read.sum",
}


def output_of(command, folder):
    printed = subprocess.check_output(command, cwd=folder, text=True, timeout=120)
    print(printed)
    return printed


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_script(script, tmp_path):
    package, expected = SCRIPTS[script]
    if not importlib.util.find_spec(package):
        pytest.skip(f"needs {package}")
    assert expected in output_of([sys.executable, EXAMPLES / script], tmp_path)


@pytest.mark.parametrize("sources", PROGRAMS)
def test_a_program(sources, tmp_path):
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc")
    folder = library_path().parent
    linking = [f"-I{ROOT / 'include'}", f"-L{folder}", f"-Xlinker=-rpath={folder}", "-lkernelscope"]
    command = ["nvcc", "-arch=native", "-lineinfo", *sources.split(), *linking]
    subprocess.run([*command, "-o", tmp_path / "example"], cwd=EXAMPLES, check=True)
    assert PROGRAMS[sources] in output_of(["./example"], tmp_path)
