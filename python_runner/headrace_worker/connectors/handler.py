"""A connector as a worker's handler. Its rows are the requests of engine/ends/connector_call.h."""

from __future__ import annotations

import json
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from headrace._handlers import Retry
from headrace_worker import errors
from headrace_worker.connectors.sink_server import SinkServer
from headrace_worker.connectors.source_server import SourceServer
from headrace_worker.functions import ForkGuard, logging_for_users
from headrace_worker.pipeline import blame
from headrace_worker.pipeline.codec import Codec
from headrace_worker.pipeline.shipment import Shipment
from headrace_worker.pipeline.wire import Layout, Message


class ConnectorHandler:
    is_async = False
    narrows = True
    rejects_in_place = False

    def __init__(self, spec: SimpleNamespace, server: SourceServer | SinkServer) -> None:
        self.spec = spec
        self._server = server
        given: Any = server.retry_on
        self._retry_on = [given] if isinstance(given, type | str) else given
        self._guard = ForkGuard()

    def build(self) -> None:
        pass

    def close(self) -> None:
        self._server.close()

    def take_figures(self) -> list[int]:
        return []

    def run(self, columns: list[Any]) -> list[Any]:
        server = self._server
        [request] = server.codec.decode(columns[0])
        with self._guard:
            try:
                reply, *more = server.answer(request, columns[1:])
                return [server.codec.encode([reply]), *more]
            except (Exception, SystemExit) as error:
                if errors.is_outage(error, self._retry_on):
                    cause = "" if isinstance(error, Retry) else f"{type(error).__name__}: "
                    raise Retry(f"{cause}{error}") from None
                raise errors.StateError(blame.error_text(error)) from None


def connector_handler(spec: SimpleNamespace) -> Any:
    description, *pipeline = spec.arguments
    node = json.loads(description)
    settings = node.get("read") or node["write"]
    shipment = Shipment(pipeline[0]) if pipeline else None
    if shipment:
        address = shipment.plan["python"].get("debugger")
        if address and settings["end"]["kind"] == "CONNECTOR":
            from headrace_worker.connectors.debugged import RelayHandler

            return RelayHandler(spec, address)
        shipment.enter()

    def make() -> Any:
        if shipment and settings["end"]["kind"] == "CONNECTOR":
            with logging_for_users():
                return shipment.functions(pipeline[1])["connector"]
        return _built_in(node)

    return handler_of(spec, node, make)


def handler_of(spec: SimpleNamespace, node: Message, make: Callable[[], Any]) -> ConnectorHandler:
    server: Callable[..., Any] = SourceServer if "read" in node else SinkServer
    layout = Layout(node["layout"], Codec())
    return ConnectorHandler(spec, server(make, layout, node["layout"]["item"]))


def _built_in(node: Message) -> Any:
    from headrace_worker.connectors import file_sinks, file_sources, places

    settings = node.get("read") or node["write"]
    end = settings["end"]
    place = places.Bucket(end["address"]) if end["kind"] == "S3" else places.Disk()
    if "write" in node:
        if end["format"] != "PARQUET":
            return file_sinks.TextFiles(place, end["name"])
        from headrace_worker.connectors.parquet_sink import ParquetFiles

        return ParquetFiles(place, end["name"], node["layout"])
    if end["format"] not in ("PARQUET", "AVRO"):
        return file_sources.Blocks(place, end["name"], split_per_file=settings["split_per_file"])
    source = file_sources.Parquet if end["format"] == "PARQUET" else file_sources.Avro
    fields = node["layout"]["item"]["parts"] if node["layout"]["spread"] else None
    return source(place, end["name"], fields, split_per_file=settings["split_per_file"])
