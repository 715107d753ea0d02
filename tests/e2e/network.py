"""Reaches a member without the command line: its HTTP port and its gRPC API, all on loopback."""

import contextlib
import functools
import http.client
import socket
import subprocess
from dataclasses import dataclass
from urllib.parse import urlsplit

import grpc
from google.protobuf import descriptor_pb2, message_factory

from e2e.harness import PATIENCE, REPOSITORY


@contextlib.contextmanager
def free_address():
    """A loopback address that stays free for a member: bound, but not listening."""
    with socket.socket() as reservation:
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reservation.getsockname()[1]}"


def make_secrets(folder):
    """Writes token, tls.crt and tls.key into a new folder, and returns it."""
    subprocess.run([REPOSITORY / "deploy/make-secrets.sh", folder], check=True)
    return folder


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str


class Port:
    """The port that serves the dashboard and the metrics."""

    def __init__(self, member):
        url = urlsplit(member.json("cluster")["dashboard_url"])
        self.address = url.netloc
        self.token = url.fragment.removeprefix("token=")

    def request(self, method, path, **headers):
        connection = http.client.HTTPConnection(self.address, timeout=PATIENCE)
        with contextlib.closing(connection):
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read().decode())

    def get(self, path, **headers):
        return self.request("GET", path, **headers)

    def get_with_token(self, path, **headers):
        return self.get(path, Authorization=f"Bearer {self.token}", **headers)


@functools.cache
def _messages():
    protoc = ["protoc", "--include_imports", "--descriptor_set_out=/dev/stdout"]
    files = ["headrace/v1/member.proto", "headrace/v1/job_host.proto"]
    compiled = subprocess.check_output([*protoc, *files], cwd=REPOSITORY / "proto")
    return message_factory.GetMessages(descriptor_pb2.FileDescriptorSet.FromString(compiled).file)


def message(name, /, **fields):
    return _messages()[f"headrace.v1.{name}"](**fields)


def methods(service):
    """The full name of each method of a service of proto/."""
    found = message("Empty").DESCRIPTOR.file.pool.FindServiceByName(f"headrace.v1.{service}")
    return [f"/{found.full_name}/{method.name}" for method in found.methods]


def call(address, method, request=b"", token=None):
    """Sends one message, to a method of any kind, and returns the bytes of the first reply."""
    headers = [] if token is None else [("authorization", f"Bearer {token}")]
    options = [("grpc.enable_http_proxy", 0), ("grpc.default_authority", "localhost")]
    with grpc.insecure_channel(address, options) as channel:
        stub = channel.unary_stream(method)
        return next(stub(request, timeout=PATIENCE, metadata=headers))


def socket_of(member):
    return f"unix:{member.home}/member.sock"


def submit_bundle(member, tar, **spec):
    """Submits any bytes as a job's bundle, which the command line cannot. Returns the job's id."""

    def exchange(method, request, reply):
        path = f"/headrace.v1.Member/{method}"
        return message(reply).FromString(call(socket_of(member), path, request.SerializeToString()))

    bundle = exchange("UploadBundle", message("Chunk", data=tar), "Name").name
    return exchange("Submit", message("JobSpec", bundle=bundle, **spec), "Job").id
