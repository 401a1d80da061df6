"""PyTorch steps for test_trace.py: `steps.py trace STEP FILE` or `steps.py peer STEP`.

Each function sets a step up and returns it. A comment marks the line of a planted flaw.
"""

import collections
import json
import statistics
import sys
import time

import torch

import kernelscope

big = torch.randn(4096, 4096, device="cuda")
small = torch.ones(16, device="cuda")


def training():
    layers = (torch.nn.Linear(4096, 4096), torch.nn.GELU(), torch.nn.Linear(4096, 1024))
    model = torch.nn.Sequential(*layers).cuda()
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    big.flatten().sort()  # CUB then uses NVTX before the trace does, as in most real programs

    def step():
        optimizer.zero_grad()
        model(big).square().mean().backward()
        optimizer.step()

    return step


def copies():
    pageable = torch.ones(4096, 4096)
    pinned, other = pageable.pin_memory(), big.clone()

    def step():
        big.copy_(pageable)
        big.copy_(pinned)
        pageable.copy_(big)
        other.copy_(big)

    return step


def allocating():
    def step():
        torch.cuda.empty_cache()
        torch.ones(1 << 28, device="cuda").sum().item()

    return step


def captured(work):
    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return graph.replay


def replaying():
    replay = captured(lambda: small.add_(1))

    def step():
        for _ in range(3):
            time.sleep(0.01)
            replay()

    return step


def compiled():
    torch._dynamo.config.error_on_recompile = True
    model = torch.compile(torch.nn.Sequential(torch.nn.Linear(4096, 64), torch.nn.GELU()).cuda())
    return lambda: model(big).sum().backward()


def pageable_copy(pinned=False):
    batch = torch.ones(8192, 4096, pin_memory=pinned)
    reference = torch.ones(1 << 22, pin_memory=True)

    def step():
        reference.cuda()
        batch.cuda()  # pageable-copy
        for _ in range(8):
            big @ big

    return step


def host_sync(waits=True):
    def step():
        for _ in range(20):
            total = (big @ big).sum()
            if waits:
                total.item()  # host-sync
            time.sleep(0.001)

    return step


def host_gap(seconds=0.02):
    def step():
        time.sleep(seconds)  # host-gap
        for _ in range(8):
            big @ big

    return step


def launch_bound():
    def step():
        for _ in range(1000):
            small.add_(1)  # launch-bound

    return step


FIXED = {
    "pageable_copy_fixed": lambda: pageable_copy(pinned=True),
    "host_sync_fixed": lambda: host_sync(waits=False),
    "host_gap_fixed": lambda: host_gap(0),
    "launch_bound_fixed": lambda: captured(launch_bound()),
}


def wall_ns(step):
    torch.cuda.synchronize()
    began = time.perf_counter_ns()
    step()
    torch.cuda.synchronize()
    return time.perf_counter_ns() - began


def seen_by_torch_profiler(step):
    with torch.profiler.profile() as profiler:
        wall_ns(step)
    launched = [(event.name, kernel) for event in profiler.events() for kernel in event.kernels]
    kernels = [pair for pair in launched if not pair[1].name.startswith(("Memcpy", "Memset"))]
    return {
        "kernels": len(kernels),
        "copies": len(launched) - len(kernels),
        "kernel_ns": 1000 * sum(kernel.duration for _, kernel in kernels),
        "operators": collections.Counter(operator for operator, _ in kernels),
    }


def main(tool, name, path=None):
    step = (globals() | FIXED)[name]()
    usual_ns = statistics.median(wall_ns(step) for _ in range(7))
    if tool == "peer":
        return seen_by_torch_profiler(step)
    with kernelscope.trace() as traced:
        step()
    traced.save(path)
    return usual_ns


print(json.dumps(main(*sys.argv[1:])))
