"""Users' values, such as arguments: how they are compared, labelled and stored as JSON.

Scalars, tuples, lists and dicts are stored whole. What JSON lacks is an object with one key that
starts with `$`, such as `{"$tuple": [1, 2]}`. Anything else is stored as a label.
"""

import json
import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from kernelscope.exceptions import FormatError

_LONGEST_LABEL = 80
_DEEPEST_NESTING = 32
SCALARS = (type(None), bool, int, float, complex, str, bytes)

_Path = tuple[int, ...]
"""The ids of the containers that a value lies in."""


class Label(str):
    """Stands in for an object that a file can't hold."""

    __slots__ = ()


class UnhashableLabel(Label):
    """The object was unhashable, which decides where its column goes."""

    __slots__ = ()


def plain(value: object) -> object:
    is_scalar = isinstance(value, np.number | np.bool_ | np.character)
    return value.item() if is_scalar else value  # type: ignore[attr-defined]


def is_array(value: object) -> bool:
    return hasattr(value, "shape") and hasattr(value, "dtype") and not isinstance(value, type)


def is_hashable(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(is_hashable, value))
    try:
        hash(value)
    except (TypeError, ValueError):
        return False
    return not isinstance(value, UnhashableLabel)


def _can_open(value: object, path: _Path) -> bool:
    """A container that holds itself, or lies very deep, is treated as an opaque object."""
    return len(path) < _DEEPEST_NESTING and id(value) not in path


def group_key(value: object, path: _Path = ()) -> Hashable:
    """Equal for values that belong in one row. Types count, so 1 and True are apart."""
    value = plain(value)
    if type(value) in SCALARS or isinstance(value, Label):
        return type(value), value if value == value else "nan"
    if _can_open(value, path):
        path += (id(value),)
        if isinstance(value, tuple | list):
            return isinstance(value, tuple), tuple(group_key(item, path) for item in value)
        if isinstance(value, dict):
            return dict, frozenset(group_key(item, path) for item in value.items())
        if isinstance(value, set):
            return set, frozenset(value)
    # Comparing two tensors gives a tensor, and launches a kernel to make it.
    if is_array(value) or not is_hashable(value):
        return id(value)
    return type(value), value


def snapshot(value: Any, path: _Path = ()) -> Any:
    """Copies the plain containers in a value, whose owner may go on changing them."""
    kind = type(value)
    if kind not in (tuple, list, set, dict) or not _can_open(value, path):
        return value
    path += (id(value),)
    if kind is dict:
        return {key: snapshot(item, path) for key, item in value.items()}
    return kind(snapshot(item, path) for item in value)


def describe(value: Any) -> str:
    """A short name for an object. It holds no address, and never reads a tensor's contents."""
    kind = type(value)
    if is_array(value) and np.iterable(value.shape):
        dtype = str(value.dtype).removeprefix("torch.")
        return f"{kind.__name__}({'x'.join(map(str, value.shape)) or 'scalar'}, {dtype})"
    if isinstance(getattr(value, "__name__", None), str):
        return str(value.__name__)
    if isinstance(value, set | frozenset):
        text = "{" + ", ".join(sorted(map(describe, value))) + "}"
    else:
        try:
            text = " ".join(str(value).split())
        except Exception:
            text = ""
    if not text or " at 0x" in text:
        return kind.__name__
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 3] + "..."


class Encoder:
    """Turns values into JSON, and numbers the labels of distinct objects that read alike."""

    def __init__(self) -> None:
        # Holding each object keeps its id from passing to another.
        self._labels: dict[Hashable, tuple[str, object]] = {}
        self._uses: Counter[str] = Counter()

    def encode(self, value: object) -> str:
        return json.dumps(self._tree(value, ()))

    def _tree(self, value: object, path: _Path) -> object:
        value = plain(value)
        if type(value) is float and not math.isfinite(value):
            return {"$float": repr(value)}
        if type(value) is complex:
            return {"$complex": repr(value)}
        if type(value) is bytes:
            return {"$bytes": value.hex()}
        if type(value) in SCALARS:
            return value
        if isinstance(value, tuple | list | dict) and _can_open(value, path):
            return self._container(value, (*path, id(value)))
        return {"$label" if is_hashable(value) else "$unhashable": self._label(value)}

    def _container(
        self, value: tuple[Any, ...] | list[Any] | dict[Any, Any], path: _Path
    ) -> object:
        if not isinstance(value, dict):
            items = [self._tree(item, path) for item in value]
            return {"$tuple": items} if isinstance(value, tuple) else items
        if all(type(key) is str and not key.startswith("$") for key in value):
            return {key: self._tree(item, path) for key, item in value.items()}
        return {"$dict": [[self._tree(k, path), self._tree(v, path)] for k, v in value.items()]}

    def _label(self, value: object) -> str:
        key = id(value) if isinstance(value, tuple | list | dict) else group_key(value)
        if key not in self._labels:
            text = describe(value)
            self._uses[text] += 1
            uses = self._uses[text]
            self._labels[key] = (text if uses == 1 else f"{text} #{uses}", value)
        return self._labels[key][0]


_BUILDERS: dict[str, Callable[[Any], object]] = {
    "$float": float,
    "$complex": complex,
    "$bytes": bytes.fromhex,
    "$tuple": tuple,
    "$dict": dict,
    "$label": Label,
    "$unhashable": UnhashableLabel,
}


def _build(members: dict[str, Any]) -> object:
    if len(members) == 1:
        ((key, content),) = members.items()
        if key in _BUILDERS:
            return _BUILDERS[key](content)
    return members


_decoder = json.JSONDecoder(object_hook=_build)


def decode(text: str) -> Any:
    try:
        return _decoder.decode(text)
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise FormatError(
            f"The profile holds a damaged value, {text[:_LONGEST_LABEL]!r} ({error}). "
            "Use another copy of the file, or measure again."
        ) from None


def has_label(text: str) -> bool:
    """Whether an encoded value holds an object that only its label stands for."""
    return '{"$label":' in text or '{"$unhashable":' in text


def label_config(names: Iterable[str], texts: Iterable[str]) -> str:
    """`k=v, k=v`, from the parameters' names and their encoded arguments."""
    return ", ".join(f"{name}={decode(text)}" for name, text in zip(names, texts, strict=True))
