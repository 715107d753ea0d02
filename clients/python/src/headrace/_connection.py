"""Calls the Member service by its methods' names, and turns gRPC's errors into plain ones."""

from collections.abc import Generator
from importlib import resources
from typing import Any

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from headrace._endpoint import SocketEndpoint, TcpEndpoint
from headrace._errors import Error, UnavailableError


def _load_service() -> Any:
    compiled = resources.files("headrace").joinpath("member.binpb").read_bytes()
    pool: Any = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(compiled).file:
        pool.Add(file)
    return pool.FindServiceByName("headrace.v1.Member")


_SERVICE = _load_service()


class Connection:
    def __init__(self, endpoint: SocketEndpoint | TcpEndpoint) -> None:
        self._endpoint = endpoint
        self._channel = endpoint.open()

    def close(self) -> None:
        self._channel.close()

    def call(self, method: str, /, **fields: object) -> Any:
        try:
            return self._invoke(self._channel.unary_unary, method, None, fields)
        except grpc.RpcError as error:
            raise self._plain(error) from None

    def stream(
        self, method: str, timeout: float | None, /, **fields: object
    ) -> Generator[Any, None, None]:
        """Yields the replies. Closing or dropping the generator cancels the call."""
        replies = self._invoke(self._channel.unary_stream, method, timeout, fields)
        try:
            yield from replies
        except grpc.RpcError as error:
            if timeout is not None and error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
                raise TimeoutError(f"Not finished after {timeout} s") from None
            raise self._plain(error) from None
        finally:
            replies.cancel()

    def _invoke(
        self, kind: Any, name: str, timeout: float | None, fields: dict[str, object]
    ) -> Any:
        method = _SERVICE.methods_by_name[name]
        request = message_factory.GetMessageClass(method.input_type)
        reply = message_factory.GetMessageClass(method.output_type)
        stub = kind(f"/{_SERVICE.full_name}/{name}", request.SerializeToString, reply.FromString)
        return stub(request(**fields), timeout=timeout, metadata=self._endpoint.headers)

    def _plain(self, error: grpc.RpcError) -> Error:
        message = error.details() or error.code().name
        if error.code() != grpc.StatusCode.UNAVAILABLE:
            return Error(message)
        # The member uses this code too, for its store, and then the message is its own.
        if message.lower().startswith("failed to connect"):
            return UnavailableError(self._endpoint.explain_absence(message))
        return UnavailableError(f"The member is unavailable: {message}")
