"""Streaming pipelines in Python, and a client for the members that run them.

Start with `Pipeline`, or with `Client` to publish, subscribe, use maps and manage jobs.
"""

# Each name is imported at its first use, since workers and the command need almost none.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from headrace._aggregates import Aggregate as Aggregate
    from headrace._aggregates import aggregate as aggregate
    from headrace._aggregates import average as average
    from headrace._aggregates import count as count
    from headrace._aggregates import count_distinct as count_distinct
    from headrace._aggregates import first as first
    from headrace._aggregates import last as last
    from headrace._aggregates import max as max
    from headrace._aggregates import max_by as max_by
    from headrace._aggregates import min as min
    from headrace._aggregates import min_by as min_by
    from headrace._aggregates import sum as sum
    from headrace._aggregates import to_list as to_list
    from headrace._aggregates import top_n as top_n
    from headrace._aggregates import variance as variance
    from headrace._check_sink import check_sink as check_sink
    from headrace._check_source import check_source as check_source
    from headrace._client import Client as Client
    from headrace._connector import Load as Load
    from headrace._connector import Sink as Sink
    from headrace._connector import SinkContext as SinkContext
    from headrace._connector import Source as Source
    from headrace._context import Context as Context
    from headrace._errors import Error as Error
    from headrace._errors import JobFailure as JobFailure
    from headrace._errors import PipelineError as PipelineError
    from headrace._errors import UnavailableError as UnavailableError
    from headrace._handlers import Reject as Reject
    from headrace._handlers import Retry as Retry
    from headrace._handlers import Worker as Worker
    from headrace._handlers import worker as worker
    from headrace._keyed import KeyedStream as KeyedStream
    from headrace._keyed import WindowedStream as WindowedStream
    from headrace._map import Map as Map
    from headrace._pipeline import Pipeline as Pipeline
    from headrace._record import Record as Record
    from headrace._records import Backlog as Backlog
    from headrace._records import DeadLetter as DeadLetter
    from headrace._records import DeadLetterGroup as DeadLetterGroup
    from headrace._records import DeadLettersOutcome as DeadLettersOutcome
    from headrace._records import Item as Item
    from headrace._records import Job as Job
    from headrace._records import Snapshot as Snapshot
    from headrace._schema import time as time
    from headrace._stream import SinkStage as SinkStage
    from headrace._stream import Stream as Stream
    from headrace._testing import TestJob as TestJob
    from headrace._windows import Window as Window
    from headrace._windows import calendar as calendar
    from headrace._windows import session as session
    from headrace._windows import sliding as sliding
    from headrace._windows import tumbling as tumbling
else:
    _MODULES = {
        "_aggregates": "Aggregate aggregate average count count_distinct first last max max_by "
        "min min_by sum to_list top_n variance",
        "_check_sink": "check_sink",
        "_check_source": "check_source",
        "_client": "Client",
        "_connector": "Load Sink SinkContext Source",
        "_context": "Context",
        "_errors": "Error JobFailure PipelineError UnavailableError",
        "_handlers": "Reject Retry Worker worker",
        "_keyed": "KeyedStream WindowedStream",
        "_map": "Map",
        "_pipeline": "Pipeline",
        "_record": "Record",
        "_records": "Backlog DeadLetter DeadLetterGroup DeadLettersOutcome Item Job Snapshot",
        "_schema": "time",
        "_stream": "SinkStage Stream",
        "_testing": "TestJob",
        "_windows": "Window calendar session sliding tumbling",
    }

    def __getattr__(name):
        for module, names in _MODULES.items():
            if name in names.split():
                found = getattr(__import__(f"headrace.{module}", fromlist=[name]), name)
                return globals().setdefault(name, found)
        raise AttributeError(f"module 'headrace' has no attribute '{name}'")

    def __dir__():
        return [name for names in _MODULES.values() for name in names.split()]


# Only the client's, so that `from headrace import *` does not hide Python's own `sum` or `time`.
__all__ = [
    "Backlog",
    "Client",
    "DeadLetter",
    "DeadLetterGroup",
    "DeadLettersOutcome",
    "Error",
    "Item",
    "Job",
    "Map",
    "Reject",
    "Retry",
    "Snapshot",
    "UnavailableError",
    "Worker",
    "worker",
]
