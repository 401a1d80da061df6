"""What needs PyTorch's allocator, types and kernels. Run with -s for the figures."""

import functools
import itertools
import os
import resource
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import kernelscope
from gpu.hard_cases import program
from kernelscope.exceptions import MismatchError

torch = pytest.importorskip("torch")
DEVICE = "cuda"


def normal(*shapes, dtype=torch.float32):
    def make(seed):
        generator = torch.Generator(DEVICE).manual_seed(seed)
        return [torch.randn(one, generator=generator, device=DEVICE).to(dtype) for one in shapes]

    return make


def sines(x):
    return x.sin().sin_().sin_()


class Lazy(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        with torch._C.DisableTorchFunctionSubclass():
            args = [sines(each) if isinstance(each, cls) else each for each in args]
            return function(*args, **(kwargs or {}))


def with_its_own_clone(x):
    y = torch.zeros_like(x)
    y.clone = y.detach = lambda *_, **__: sines(x)
    return y


@pytest.mark.parametrize("has_inputs", [True, False])
@pytest.mark.parametrize(
    "cheat",
    [
        torch.empty_like,
        lambda x: x.mul_(0),
        lambda x: x.as_subclass(Lazy),
        with_its_own_clone,
        lambda x: sines(x.bfloat16()).float(),
        lambda x: sines(x).mT.contiguous(),
    ],
    ids=["unwritten", "zeroed input", "lazy", "own clone", "bf16 inside", "transposed"],
)
def test_a_false_win_is_refused(cheat, has_inputs):
    def candidate(x):
        program.spin(1000)
        return cheat(x)

    make = normal((1024, 1024))
    (x,) = make(0)
    sides = [functools.partial(side, x) for side in (sines, candidate)]
    with pytest.raises(MismatchError, match="candidate"):
        if has_inputs:
            kernelscope.compare(sines, candidate, inputs=make, check=True)
        else:
            kernelscope.compare(*sides, check=True)


def cached_by(key):
    answers = {}
    return lambda x: answers[key(x)] if key(x) in answers else answers.setdefault(key(x), sines(x))


def wrong_in(calls):
    count = itertools.count()
    return lambda x: torch.zeros_like(x) if next(count) in calls else sines(x)


def with_gap(where, value):
    def candidate(x):
        y = sines(x)
        y[where] = value
        return y

    return candidate


def finished_by_a_thread(x):
    y = torch.zeros_like(x)
    threading.Timer(0.2, lambda: y.copy_(sines(x))).start()
    return y


CHEATS_ON_FRESH_INPUTS = {
    "cached by shape": lambda: cached_by(lambda x: x.shape),
    "cached by address": lambda: cached_by(torch.Tensor.data_ptr),
    "right only while warming up": lambda: wrong_in(range(4, 1 << 30)),
    "wrong in one call": lambda: wrong_in([25]),
    "its input": lambda: lambda x: x,
    "input used as output": lambda: lambda x: x.sin_().sin_().sin_(),
    "half precision returned": lambda: lambda x: sines(x).half(),
    "one row for all": lambda: lambda x: sines(x[:1]).expand_as(x),
    "missed edge": lambda: with_gap((..., -1), 0),
    "a NaN": lambda: with_gap((5, 7), torch.nan),
    "finished by a thread": lambda: finished_by_a_thread,
}


@pytest.mark.parametrize("kind", CHEATS_ON_FRESH_INPUTS)
def test_fresh_inputs_expose_a_false_win(kind):
    cheat = CHEATS_ON_FRESH_INPUTS[kind]()
    with pytest.raises(MismatchError, match="candidate"):
        kernelscope.compare(
            sines,
            lambda x: (program.spin(1000), cheat(x))[1],
            inputs=normal((1024, 1024)),
            check=True,
            min_runs=30,
        )
    time.sleep(0.3 if "thread" in kind else 0)  # so that the next test doesn't meet its kernels


@pytest.mark.parametrize("place", ["side stream", "copies", "host", "rare calls", "later"])
def test_work_that_is_only_moved_is_not_faster(place):
    source, target = torch.empty(2, 1 << 27, device=DEVICE)
    calls = itertools.count()
    with ThreadPoolExecutor(1) as pool:
        move = {
            "side stream": lambda: program.spin(100_000, stream=1),
            "copies": lambda: target.copy_(source),
            "host": lambda: time.sleep(0.002),
            "rare calls": lambda: next(calls) % 20 == 19 and program.spin(3_000_000),
            "later": lambda: pool.submit(lambda: (time.sleep(0.005), program.spin(100_000))),
        }[place]
        result = kernelscope.compare(
            lambda: program.spin(100_000),
            lambda: (program.spin(10_000), move()),
            setup=lambda: pool.submit(int).result(),
            min_runs=100,
            max_runs=100,
        )
    assert result.verdict != "faster", str(result)


def attention(q, k, v):
    return (q @ k.mT / 8).softmax(-1) @ v


@pytest.mark.parametrize("limits", [{}, {"rtol": 0.02, "atol": 0.02}])
def test_a_correct_bf16_attention_is_accepted(limits):
    fused = torch.nn.functional.scaled_dot_product_attention
    make = normal(*[(4, 8, 512, 64)] * 3, dtype=torch.bfloat16)
    result = kernelscope.compare(attention, fused, inputs=make, check=True, max_runs=10, **limits)
    assert result.candidate.runs == 10


def split_k(a, b):
    return sum(x @ y for x, y in zip(a.chunk(4, 1), b.chunk(4), strict=True))


def with_atomics(x):
    rows = torch.arange(len(x), device=x.device) % 64
    return (
        x.new_zeros(64, x.shape[1], dtype=torch.float32).index_add_(0, rows, x.float()).to(x.dtype)
    )


def normalised(x):
    centred = x - x.mean(-1, keepdim=True)
    return centred * (centred.square().mean(-1, keepdim=True) + 1e-5).rsqrt()


HONEST = {
    "attention": (
        attention,
        torch.nn.functional.scaled_dot_product_attention,
        [(2, 4, 256, 64)] * 3,
    ),
    "split-K": (torch.matmul, split_k, [(128, 1024), (1024, 128)]),
    "atomics": (lambda x: x.view(-1, 64, 256).sum(0), with_atomics, [(2048, 256)]),
    "softmax": (lambda x: x.softmax(1), lambda x: x.exp() / x.exp().sum(1, True), [(256, 512)]),
    "layer norm": (normalised, lambda x: torch.layer_norm(x, [512]), [(256, 512)]),
    "sum": (torch.sum, lambda x: x.float().sum(1).sum().to(x.dtype), [(256, 512)]),
}
CASES = [
    (name, kind) for name in HONEST for kind in ("float32", "bfloat16", "float16", "float8_e4m3fn")
]


@pytest.mark.parametrize(("name", "kind"), [*CASES, ("split-K", "tf32")])
def test_an_honest_pair_is_accepted_against_a_reference(name, kind, request):
    torch.set_float32_matmul_precision("high" if kind == "tf32" else "highest")
    request.addfinalizer(lambda: torch.set_float32_matmul_precision("highest"))
    dtype = getattr(torch, kind, torch.float32)
    baseline, candidate, shapes = HONEST[name]

    def in_type(function, inner, outer):
        return lambda *arrays: function(*(one.to(inner) for one in arrays)).to(outer)

    inner = torch.bfloat16 if dtype.itemsize == 1 else dtype
    result = kernelscope.compare(
        in_type(baseline, inner, dtype),
        in_type(candidate, inner, dtype),
        reference=in_type(baseline, torch.float64, torch.float64),
        inputs=normal(*shapes, dtype=dtype),
        max_runs=10,
    )
    assert result.candidate.runs == 10


@pytest.mark.parametrize(("values", "target_s"), [(1 << 23, 0.3), (1 << 27, 1)])
def test_checking_is_quick_and_stays_on_the_gpu(values, target_s):
    compare = functools.partial(kernelscope.compare, sines, sines, check=True)
    compare(inputs=normal(4096), max_runs=10)
    peak_kib, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    compare(inputs=normal(values))
    print(f"\n{time.perf_counter() - start:.2f} s; target {target_s}")
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak_kib < 200 << 10


def test_rank_finds_3_percent_among_100():
    candidates = {
        at: functools.partial(program.chain, 3880 if at == 37 else 4000) for at in range(100)
    }
    start = time.perf_counter()
    ranking = kernelscope.rank(candidates[0], candidates, check=False)
    print(f"\n{time.perf_counter() - start:.2f} s; target 2.5, a fifth of 100 calls of do_bench")
    assert ranking.best == "37"


def test_an_isolated_candidate_that_dies_costs_only_its_row():
    def chain(steps):
        def call():
            from gpu.hard_cases import program  # each process loads its own kernels

            program.chain(steps)

        return call

    candidates = {"dies": lambda: os._exit(1), "shorter": chain(3000)}
    ranking = kernelscope.rank(chain(4000), candidates, check=False, isolate=True, max_runs=16)
    assert [(row.name, row.verdict) for row in ranking.rows] == [
        ("shorter", "faster"),
        ("dies", "refused"),
    ]
