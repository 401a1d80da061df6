"""Tells whether a later process has the same function and configs as an earlier one."""

import dis
import enum
import functools
import hashlib
import inspect
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from types import CodeType
from typing import Any

from kernelscope.frames.values import SCALARS, describe, group_key, is_array, plain
from kernelscope.workers.shipping import wrapped_function

_DEEPEST_OBJECT = 3
_DEEPEST_NESTING = 32
_LONGEST_TEXT = 200


def _digest(outline: object) -> str:
    return hashlib.sha256(ascii(outline).encode()).hexdigest()[:16]


def _code_outline(value: object) -> object:
    """Compiled code without its place in the file, so that edits around it don't count."""
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, list(map(_code_outline, value.co_consts))
    return sorted(map(repr, value)) if isinstance(value, frozenset) else value


def _is_constant(value: object, depth: int = 0) -> bool:
    if isinstance(value, tuple | list | dict):
        items = value.items() if isinstance(value, dict) else value
        is_collecting = not value and not isinstance(value, tuple)  # it is there to be filled
        is_open = depth <= 2 * _DEEPEST_OBJECT and not is_collecting
        return is_open and all(_is_constant(item, depth + 1) for item in items)
    is_data_type = type(value).__name__.lower().endswith("dtype")
    return is_data_type or isinstance(plain(value), (*SCALARS, enum.Enum, type))


def _members(value: object) -> dict[str, object]:
    """Stored attributes alone, as a property could do anything."""
    found = dict(getattr(value, "__dict__", {}))
    for kind in type(value).__mro__:
        for name, slot in vars(kind).items() if "__slots__" in vars(kind) else ():
            with suppress(AttributeError):  # the slot has no value yet
                if inspect.ismemberdescriptor(slot):
                    found[name] = slot.__get__(value)
    return found


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _closure(function: Any) -> dict[str, object]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # the variable has no value yet
            found[name] = cell.cell_contents
    return found


def _outside_values(function: Any, global_names: set[str]) -> dict[str, object]:
    found = {name: function.__globals__[name] for name in global_names & set(function.__globals__)}
    if inspect.ismethod(function):
        found["self"] = function.__self__
    return found | _closure(function)


def _constants_read(function: Any) -> dict[str, object]:
    """Plain values that a function reads from outside and never assigns, `args.size` among them."""
    steps = [(step.opname, step.argval) for step in _instructions(function.__code__)]
    assigned = {name for op, name in steps if op in ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR")}
    attributes = {name for op, name in steps if op == "LOAD_ATTR"} - assigned
    outside = _outside_values(function, {name for op, name in steps if op == "LOAD_GLOBAL"})
    reached = {name: outside[name] for name in sorted(outside.keys() - assigned)}
    found: dict[str, object] = {}
    for _ in range(_DEEPEST_OBJECT):
        found |= {path: value for path, value in reached.items() if _is_constant(value)}
        reached = {
            f"{path}.{name}": member
            for path, owner in reached.items()
            for name, member in _members(owner).items()
            if name in attributes
        }
    return found


def _python_function(function: Any) -> Any:
    while isinstance(function, functools.partial):
        function = function.func
    function = inspect.unwrap(function)
    function = function if inspect.isroutine(function) else function.__call__
    return function if hasattr(function, "__code__") else None


def constants_of(function: Callable[..., Any]) -> dict[str, str]:
    inner = _python_function(function)
    read = _constants_read(inner) if inner else {}
    texts = {name: repr(plain(value)) for name, value in read.items()}
    return {
        name: text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]} {_digest(text)}"
        for name, text in texts.items()
    }


def fingerprint(function: Callable[..., Any]) -> str:
    """Of the function's own code, and of what `functools.partial` binds."""
    bound = []
    while isinstance(function, functools.partial):
        bound.append(_Outliner().outline([function.args, function.keywords]))
        function = function.func
    return _digest((_code_outline(getattr(_python_function(function), "__code__", None)), bound))


class _Outliner:
    """Reduces values to plain data that tells them apart, where their short labels may not."""

    def __init__(self) -> None:
        # Holding each object keeps its id from passing to another.
        self._objects: dict[Hashable, tuple[object, object]] = {}
        self._uses: Counter[str] = Counter()

    def outline(self, value: Any, path: tuple[int, ...] = (), depth: int = 0) -> object:
        """`path` has the ids of what the value lies in, and `depth` counts the objects there."""
        value = plain(value)
        if type(value) in SCALARS:
            return value
        if id(value) in path or depth > _DEEPEST_OBJECT or len(path) > _DEEPEST_NESTING:
            return type(value).__name__
        path += (id(value),)
        if isinstance(value, tuple | list):
            return type(value).__name__, [self.outline(item, path, depth) for item in value]
        if isinstance(value, dict | set | frozenset):
            items = value.items() if isinstance(value, dict) else value
            return sorted(ascii(self.outline(item, path, depth)) for item in items)
        if depth:
            return self.outline(_state(value), path, depth + 1)
        key = group_key(value)
        if key not in self._objects:
            state = _digest(self.outline(_state(value), path, 1))
            self._uses[state] += 1  # only their order tells apart objects that look the same
            self._objects[key] = ((state, self._uses[state]), value)
        return self._objects[key][0]


def _state(value: Any) -> object:
    if is_array(value):
        strides = getattr(value, "strides", None) or getattr(value, "stride", None)
        return describe(value), str(strides() if callable(strides) else strides)
    if isinstance(value, functools.partial):
        return value.func, value.args, value.keywords
    if inspect.ismethod(value):
        return value.__func__, value.__self__
    value = wrapped_function(value) or value
    if inspect.isfunction(value):
        code = _digest(_code_outline(value.__code__))
        return value.__name__, code, value.__defaults__, value.__kwdefaults__, _closure(value)
    if inspect.ismodule(value):
        return describe(value)
    if isinstance(value, type):
        public = {name: one for name, one in vars(value).items() if not name.startswith("_")}
        return describe(value), {name: one for name, one in public.items() if _is_constant(one)}
    try:
        text = repr(value)
    except Exception:
        text = ""
    return type(value).__name__, describe(value) if " at 0x" in text else text, _members(value)


def config_keys(configs: Sequence[tuple[Any, ...]]) -> list[str]:
    """Equal configs get different keys, as each of them is measured."""
    outliner, seen = _Outliner(), Counter[str]()
    keys = []
    for arguments in configs:
        key = _digest(outliner.outline(arguments))
        seen[key] += 1
        keys.append(f"{key}-{seen[key]}")
    return keys
