"""A job's graph of stages, and the ways to run it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, Unpack, overload

from headrace import _ends, _engine, _launch, _plan, _shipping, _sinks, _sources
from headrace._bundle import Bundle
from headrace._connector import Sink, Source
from headrace._ends import End, Target
from headrace._errors import JobFailure, PipelineError
from headrace._flow import Flow
from headrace._functions import label, require_function
from headrace._graph import CAN_FAIL, Graph, Message, Output, Stage
from headrace._launch import JobOptions, RunOptions
from headrace._options import ReadOptions
from headrace._stream import Stream

if TYPE_CHECKING:
    from os import PathLike

T = TypeVar("T")


class Pipeline:
    """Building it runs nothing.

    `dead_letters` takes the items that any stage fails on. Without it, the first fails the job.

    Functions run in this program's environment and folder, unless `base_dir` names a folder to ship
    with the job, or `python` a version, an interpreter or an environment on the member.
    `environment` and the lines of `env_file` set variables for them, and the member supplies those
    in `secrets`.
    """

    def __init__(
        self,
        name: str | None = None,
        *,
        dead_letters: End | Sink[str] | None = None,
        base_dir: str | PathLike[str] | None = None,
        python: str | PathLike[str] | None = None,
        environment: Mapping[str, str] | None = None,
        env_file: str | PathLike[str] | None = None,
        secrets: Sequence[str] = (),
    ) -> None:
        self.name = name or "Pipeline"
        if base_dir is not None and not Path(base_dir).is_dir():
            raise PipelineError(f"base_dir is {base_dir}, which is no folder")
        self._graph = Graph()
        self._dead_letters = None if dead_letters is None else _sinks.target(dead_letters, {})
        self._on_completion: Callable[[], object] | None = None
        self._has_own_python = bool(base_dir or python)
        self._python: Message = {
            "base_dir": str(Path(base_dir).absolute()) if base_dir else "",
            "python": str(python or ""),
            "environment": {name: str(value) for name, value in (environment or {}).items()},
            "env_file": str(Path(env_file).absolute()) if env_file else "",
            "secrets": [secrets] if isinstance(secrets, str) else list(secrets),
        }

    @overload
    def read_from(
        self,
        source: End | Iterable[Any] | Source[Any],
        *,
        schema: type[T],
        **options: Unpack[ReadOptions],
    ) -> Stream[T]: ...
    @overload
    def read_from(self, source: End, **options: Unpack[ReadOptions]) -> Stream[Any]: ...
    @overload
    def read_from(
        self, source: Iterable[T] | Source[T], **options: Unpack[ReadOptions]
    ) -> Stream[T]: ...
    def read_from(
        self, source: Any, *, schema: Any = None, **options: Unpack[ReadOptions]
    ) -> Stream[Any]:
        """Reads a URI, a file's path, an `hr.Source`, a list, a range or `itertools.count()`.

        With a dataclass, NamedTuple or TypedDict as `schema`, records are parsed in C++, and one
        that does not fit is a dead letter. Without, records are dicts, and lines give `str`.
        """
        operation = _sources.add_source(self._graph, source, schema, options)
        return Stream(Flow(self, self._graph, Output(operation)))

    def on_completion(self, function: Callable[[], object]) -> None:
        """Calls it on the member after the job's last commit. A crash may repeat that."""
        require_function(function, "on_completion")
        _shipping.check({"function": function}, label(function))
        self._on_completion = function

    def explain(self) -> str:
        """The plan as text: what runs in C++, what in Python, and what is fused."""
        from headrace._explain import explain

        return explain(self.name, self._bundle(self._graph.copy()).nodes)

    def run(self, **options: Unpack[RunOptions]) -> None:
        """Runs it on a private member, and returns when it ends, or raises `JobFailure`.

        Under `headrace submit`, it submits the job instead, and the script ends here.
        """
        given = _launch.invocation or _launch.Invocation([str(_engine.command()), "run"], [])
        debug = bool(options.get("debug"))
        if given.submits and debug:
            raise PipelineError("a member has no terminal for debug=True: use `headrace run`")
        words = given.words + _launch.flags_of(options, given.words)
        bundle = self._bundle(self._graph.copy())
        given.was_used = True
        with _launch.temporary_folder() as folder:
            try:
                _launch.launch(
                    bundle, folder, words, given.arguments, travels=given.submits, debug=debug
                )
            except JobFailure as failure:  # Our own frames would bury its cause.
                raise failure.with_traceback(None) from None
        if given.submits:
            sys.exit(0)

    def submit(
        self,
        *,
        snapshot: str | None = None,
        replace: str | None = None,
        replay: bool = False,
        drop_state: Sequence[str] = (),
        **options: Unpack[JobOptions],
    ) -> str:
        """Starts it on the member of $HEADRACE_HOME, and returns the job's id once it runs.

        With `replace`, it takes over from that job, which runs on if its state does not fit.
        With `replay`, it first replays the dead letters of that job, or of the `snapshot`.
        """
        words, given = [str(_engine.command()), "submit"], _launch.invocation
        if given:
            given.was_used = True
            words = given.words.copy() if given.submits else words
        words += _launch.flags_of(options, words)
        words += [f"--snapshot={snapshot}"] if snapshot else []
        words += [f"--replace={replace}"] if replace else []
        words += ["--replay"] if replay and "--replay" not in words else []
        words += [f"--drop-state={stage}" for stage in drop_state]
        bundle = self._bundle(self._graph.copy())
        with _launch.temporary_folder() as folder:
            with (folder / "id").open("wb") as output:
                _launch.launch(bundle, folder, words, [], travels=True, output=output)
            return (folder / "id").read_text().strip()

    def _collect(self, flow: Flow, options: Mapping[str, Any]) -> list[Any]:
        words = [str(_engine.command()), "run", *_launch.flags_of(options, [])]
        if _launch.invocation:
            _launch.invocation.has_collected = True
        with _launch.temporary_folder() as folder:
            graph, file = self._graph.behind(flow.operation), folder / "results"
            end = {"kind": "FILE", "name": str(file), "format": "VALUES"}
            _sinks.add_sink(
                replace(flow, graph=graph), Target(end)
            ).operation.stage.kind = "collect"
            bundle = replace(self._bundle(graph), on_completion=None)
            _launch.launch(bundle, folder, words, [], debug=bool(options.get("debug")))
            return _engine.codec().decode_lines(file.read_bytes())  # type: ignore[no-any-return]

    def _bundle(self, graph: Graph) -> Bundle:
        """Adds the sinks of dead letters to the graph."""
        if not graph.operations:
            raise PipelineError("the pipeline is empty: start it with read_from")
        gathered = {
            source.operation.stage
            for operation in graph.operations
            if operation.kind == "letters"
            for source in operation.inputs
        }
        sinks: dict[object, tuple[Target, list[Stage]]] = {}
        for stage in dict.fromkeys(
            each.stage for each in graph.operations if each.kind in CAN_FAIL
        ):
            if sink := stage.dead_letters or (None if stage in gathered else self._dead_letters):
                place = (sink.end.get("address"), _ends.shown(sink.end), id(sink.connector))
                sinks.setdefault(place, (sink, []))[1].append(stage)
        for sink, stages in sinks.values():
            letters = Flow(self, graph, Output(graph.letters_of(stages, Stage("dead-letters"))))
            _sinks.add_sink(letters, sink, of_letters=True)
        return Bundle(self.name, _plan.nodes_of(graph), self._python, self._on_completion)
