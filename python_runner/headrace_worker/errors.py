"""What an exception means for the stage, and how it reads."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from types import TracebackType
    from typing import Any

    Function = Callable[..., Any]

BASE_FOLDER = os.getcwd()  # noqa: PTH109
OWN_FOLDER = __file__.removesuffix("errors.py")
MAX_ERROR_CHARACTERS = 20_000
CACHED_STACKS = 100
# Into how many parts a call that raises is cut, until the bad item is alone.
SPLIT_WAYS = 4

_stacks: dict[object, str] = {}


class ContractError(Exception):
    """The handler broke its contract. The message says all, so no traceback is shown."""


class MisalignedError(ContractError):
    """The results do not line up with the items, which smaller calls might hide."""


class StateError(ContractError):
    """No item's fault, as when a key's state cannot be loaded, so it fails the job."""


class Unfinished(Exception):
    """A handler did only its first rows. It has their results, their number, and any outage."""


def is_fatal(error: BaseException) -> bool:
    return isinstance(error, StateError) or is_fault(error) or type(error).__name__ == "BdbQuit"


def is_fault(error: BaseException) -> bool:
    """Whether it is the `Fault` of one of Headrace's own ends."""
    return getattr(type(error), "_headrace_meaning", None) == "fault"


def is_rejection(value: object) -> bool:
    """Whether it is a `headrace.Reject`, of whichever copy of that package."""
    return getattr(type(value), "_headrace_meaning", None) == "reject"


def is_outage(error: BaseException, retry_on: Sequence[type | str]) -> bool:
    """Whether it is a `headrace.Retry`, or of one of those classes, given or named."""
    if getattr(type(error), "_headrace_meaning", None) == "retry":
        return True
    for each in retry_on:
        if _has_name(type(error), each) if isinstance(each, str) else isinstance(error, each):
            return True
    group = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    return any(is_outage(member, retry_on) for member in group)


def advice_on_outage(error: BaseException) -> bytes:
    """For an exception that is taken for its item's fault, though its name suggests otherwise."""
    words = ("Connect", "Timeout", "Unavailable", "OperationalError", "URLError")
    if not any(word in kind.__name__ for kind in type(error).__mro__ for word in words):
        return b""
    advice = (
        f"If a service is away, --retry-on {type(error).__name__} waits for it and blames no item."
    )
    return advice.encode()


def _has_name(kind: type, name: str) -> bool:
    package, _, last = name.rpartition(".")
    named = getattr(sys.modules.get(package or "builtins"), last, None)
    return any(
        base is named or (base.__name__ == last and f"{base.__module__}.".startswith(prefix))
        for prefix in [f"{package}." if package else ""]
        for base in kind.__mro__
    )


def check_names(names: list[str]) -> None:
    """A misspelt `retry_on` would otherwise show only in an outage, as dead letters."""
    kinds: list[type[BaseException]] = [BaseException] if names else []
    for kind in kinds:
        kinds += type.__subclasses__(kind)
    for name in names:
        if not any(_has_name(kind, name) for kind in kinds):
            raise ContractError(
                f"the stage is to retry on {name}, but no exception has that name: check its "
                "spelling, and import its module at the top of the handler"
            )


def with_standard_modules(function: Function, *arguments: Any) -> Any:
    """A user's file, tokenize.py say, must not stand in for a module that `function` imports."""
    path = sys.path
    shadows = {
        name: sys.modules.pop(name)
        for name in sys.stdlib_module_names & sys.modules.keys()
        if getattr(sys.modules[name], "__file__", None) == f"{BASE_FOLDER}/{name}.py"
    }
    sys.path = sorted(path, key=lambda entry: entry == BASE_FOLDER)
    try:
        return function(*arguments)
    finally:
        sys.path = path
        sys.modules.update(shadows)


def reason(rejection: BaseException) -> bytes:
    text = str(rejection)[:MAX_ERROR_CHARACTERS] or "the handler rejected the item"
    return text.encode(errors="backslashreplace")


def describe(error: BaseException) -> bytes:
    """The traceback of the user's own frames."""
    if is_rejection(error):
        return reason(error)
    if isinstance(error, ContractError) or is_fault(error):
        text = str(error)
    elif type(error).__name__ == "BdbQuit":
        text = "the debugger was quit"
    else:
        text = _format_known(error) or with_standard_modules(_format_traceback, error)
    if len(text) > MAX_ERROR_CHARACTERS:
        half = MAX_ERROR_CHARACTERS // 2
        text = f"{text[:half]}\n…\n{text[-half:]}"
    if isinstance(error, ModuleNotFoundError):
        text = f"{text.rstrip()}\n{_where_modules_are_from()}"
    elif isinstance(error, ImportError):
        text = f"{text.rstrip()}\n{_what_the_system_gave()}"
    return text.rstrip().encode(errors="backslashreplace")


def _what_the_system_gave() -> str:
    """A new wheel may refuse an old package that it finds there, as pyarrow does NumPy."""
    given = [
        f"{name} {version}"
        for name, module in sorted(sys.modules.items())
        if "." not in name
        and "/dist-packages/" in (getattr(module, "__file__", None) or "")
        and (version := getattr(module, "__version__", None))
    ]
    advice = "For a newer one, list it with its least version in the stage's requirements.txt."
    return f"These are the system's packages: {', '.join(given)}. {advice}" if given else ""


def _where_modules_are_from() -> str:
    interpreter = os.path.realpath(sys.executable)
    return (
        f"Python {sys.version.split()[0]} ({interpreter}) looked for it, in the environment "
        f"{sys.prefix}. List the package in a requirements.txt or pyproject.toml in the stage's "
        "--base-dir, or name an environment that has it with --python."
    )


def _place_of(error: BaseException) -> object:
    """None unless the error's last line is just its class and its message."""
    plain = not (error.__cause__ or error.__context__ or hasattr(error, "__notes__"))
    if not plain or isinstance(error, BaseExceptionGroup | SyntaxError):
        return None
    steps: list[object] = [type(error)]
    trace: TracebackType | None = error.__traceback__
    while trace:
        steps += (trace.tb_frame.f_code.co_filename, trace.tb_frame.f_code, trace.tb_lasti)
        trace = trace.tb_next
    return tuple(steps)


def _format_known(error: BaseException) -> str | None:
    """Bad items tend to fail at the same place, and formatting it costs more than many calls."""
    stack = _stacks.get(_place_of(error))
    try:
        return stack and f"{stack}{error}".removesuffix(": ")
    except Exception:
        return None


def _format_traceback(error: BaseException) -> str:
    import traceback

    report = traceback.TracebackException(type(error), error, error.__traceback__)
    report.stack[:] = [
        frame
        for frame in report.stack
        if not frame.filename.startswith(OWN_FOLDER) and "importlib" not in frame.filename
    ]
    text = "".join(report.format()).replace(f'File "{BASE_FOLDER}/', 'File "')
    place, message = _place_of(error), f"{report}\n"
    if place and text.endswith(f": {message}") and len(_stacks) < CACHED_STACKS:
        _stacks[place] = text.removesuffix(message)
    return text
