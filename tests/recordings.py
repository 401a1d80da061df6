"""Writes a small profile of a program."""

from kernelscope._native.profile import Tables

EPOCH = 1_790_000_000_000_000_001


def record(path, spans, host="box", name='add"', rank=3, **settings):
    tables, count = Tables(), len(spans)
    for key, value in {"timer": "activity", **settings}.items():
        tables.set(key, value)
    tables.append("processes", {"host": [host], "command": ["train"], "pid": [7], "rank": [rank]})
    tables.append("devices", {"process": [0], "ordinal": [0], "name": ["H100"], "uuid": [host]})
    tables.append("regions", {"annotation": ["step"], "start_ns": [EPOCH], "end_ns": [EPOCH + 9]})
    tables.append("kernels", {"name": [name], "registers": [32]})
    tables.append("metrics", {"name": ["time"], "unit": ["ns"], "source": ["activity"]})
    launches = {key: [0] * count for key in ("region", "kernel", "device", "stream")}
    starts, ends = ([EPOCH + time for time in times] for times in zip(*spans, strict=True))
    tables.append(
        "activities", {**launches, "kind": ["kernel"] * count, "start_ns": starts, "end_ns": ends}
    )
    tables.save(path)
    return path
