"""How much `kernelscope run` slows a PyTorch loop, beside torch.profiler. Needs a GPU.

python benchmarks/run_overhead.py
"""

import contextlib
import json
import statistics
import subprocess
import sys
import time

ROUNDS = 5
TOOLS = (
    "nothing",
    *("kernelscope run", "torch.profiler", "torch.profiler, GPU only"),
    *("kernelscope run --stacks", "torch.profiler, stacks"),
)


def make_loops(torch):
    def training(width, batch, steps):
        layers = [
            part for _ in range(4) for part in (torch.nn.Linear(width, width), torch.nn.ReLU())
        ]
        model = torch.nn.Sequential(*layers).cuda()
        inputs = torch.randn(batch, width, device="cuda")

        def loop():
            for _ in range(steps):
                with torch.cuda.nvtx.range("step"):
                    model.zero_grad()
                    model(inputs).sum().backward()
                    for weights in model.parameters():
                        weights.data.sub_(weights.grad, alpha=1e-9)

        return loop

    value = torch.zeros(1, device="cuda")

    def additions():
        for _ in range(10_000):
            value.add_(1)

    return {
        "GPU-bound training": training(2048, 4096, 10),
        "launch-bound training": training(32, 32, 60),
        "10,000 tiny additions": additions,
    }


def work():
    """Prepares, and then times every loop under each tool that standard input names."""
    import torch

    loops = make_loops(torch)
    for loop in loops.values():
        loop()
    print(flush=True)
    for tool in sys.stdin:
        # What torch.profiler wraps, without the seconds that the wrapper spends on imports.
        profiler = torch.autograd.profiler.profile(
            use_device="cuda",
            use_kineto=True,
            use_cpu="GPU only" not in tool,
            with_stack="stacks" in tool,
            record_shapes="stacks" in tool,
        )
        seconds = {}
        with profiler if "torch.profiler" in tool else contextlib.nullcontext():
            for name, loop in loops.items():
                torch.cuda.synchronize()
                began = time.perf_counter()
                loop()
                torch.cuda.synchronize()
                seconds[name] = time.perf_counter() - began
        print(json.dumps(seconds), flush=True)


def main():
    """The tools take turns, so that a drifting clock affects them alike."""
    own = [sys.executable, __file__, "work"]

    def command(tool):
        is_ours = tool.startswith("kernelscope")
        return [sys.executable, "-m", *tool.split(), "--top", "3", "--", *own] if is_ours else own

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    workers = {tool: subprocess.Popen(command(tool), **pipes) for tool in TOOLS}
    for worker in workers.values():
        worker.stdout.readline()
    times = {tool: [] for tool in TOOLS}
    for _ in range(ROUNDS):
        for tool, worker in workers.items():
            print(tool, file=worker.stdin)
            times[tool].append(json.loads(worker.stdout.readline()))
            print(tool, times[tool][-1], file=sys.stderr)
    for loop in times["nothing"][0]:
        medians = {tool: statistics.median(one[loop] for one in times[tool]) for tool in TOOLS}
        print(f"{loop}: {medians['nothing'] * 1e3:.1f} ms")
        for tool in TOOLS[1:]:
            print(f"  {tool:26}{medians[tool] / medians['nothing'] - 1:+7.1%}", flush=True)
    for worker in workers.values():
        worker.communicate()


if __name__ == "__main__":
    work() if sys.argv[1:] == ["work"] else main()
