"""Users' classes by name, so that an item or a state need not carry its class along.

A script's classes are shipped once, with its functions. A new version of the script then finds the
old state under the same names.
"""

from __future__ import annotations

import functools
import importlib
import io
import sys
from collections.abc import Callable, Iterable
from typing import Any

_known: dict[str, type] = {}
# In a worker: those that were shipped, and how to load one.
_shipped: dict[str, Callable[[str], type]] = {}


def name_of(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


def note(cls: type) -> str:
    _known[name_of(cls)] = cls
    return name_of(cls)


def makes_functions(value: object) -> bool:
    """Whether it is a class whose instances can be called."""
    return isinstance(value, type) and any("__call__" in vars(base) for base in value.__mro__)


def newest(cls: type) -> type:
    """A notebook may have defined it again since an annotation or an instance took hold of it."""
    found = _within(sys.modules.get(cls.__module__), cls.__qualname__)
    is_newer = isinstance(found, type) and name_of(found) == name_of(cls)
    return found if is_newer and cls.__module__ == "__main__" and cls not in found.__mro__ else cls


def expect(names: Iterable[str], load: Callable[[str], type]) -> None:
    _shipped.update(dict.fromkeys(names, load))


def can_be_found(cls: type) -> bool:
    """By another process of the job."""
    name = name_of(cls)
    if name in _shipped:
        _known.setdefault(name, cls)
    return name in _known or _within(sys.modules.get(cls.__module__), cls.__qualname__) is cls


def find(name: str) -> type:
    """Stored pickles name this function."""
    if name not in _known:
        _known[name] = _shipped[name](name) if name in _shipped else _imported(name)
    return _known[name]


def _imported(name: str) -> type:
    module, _, path = name.partition(":")
    # An upgrade may have moved it into the script.
    moved = [other for other in _shipped if other.endswith(f":{path}")]
    try:
        found = _within(importlib.import_module(module), path)
    except ModuleNotFoundError:
        if len(moved) != 1:
            raise
        found = None
    if found is None and len(moved) != 1:
        raise LookupError(f"the class {module}.{path} is gone")
    return found or find(moved[0])


def _within(module: Any, path: str) -> Any:
    for part in path.split("."):
        module = getattr(module, part, None)
    return module


class Pickler:
    """For items and states."""

    def __init__(self) -> None:
        self._file = io.BytesIO()

    @functools.cached_property
    def _pickler(self) -> Any:
        import cloudpickle  # Not before a worker has the copy that was shipped on its path.

        class ByName(cloudpickle.Pickler):  # type: ignore[misc]
            def reducer_override(self, value: Any) -> Any:
                name = name_of(value) if isinstance(value, type) else ""
                if name in _known or name in _shipped:
                    _known.setdefault(name, value)
                    return find, (name,)
                return super().reducer_override(value)

        return ByName(self._file, protocol=5)

    def dumps(self, value: Any) -> bytes:
        pickler = self._pickler
        try:
            pickler.dump(value)
            return self._file.getvalue()
        finally:
            self._file.seek(0)
            self._file.truncate()
            pickler.clear_memo()
