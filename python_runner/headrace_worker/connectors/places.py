"""Where files are: on this machine, or in a bucket of S3."""

from __future__ import annotations

import contextlib
import glob
import io
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Protocol

from headrace._handlers import Fault, away, needs

BLOCK_BYTES = 2 << 20
WILDCARD = r"[*?[]"


class Place(Protocol):
    def under(self, folder: str) -> list[str]:
        """All files in a folder, at any depth. It ends in a slash, and need not exist."""

    def matching(self, pattern: str) -> dict[str, int]:
        """The sizes of a file, or of those in a folder or glob, in order, but for hidden ones."""

    def open(self, path: str) -> IO[bytes]: ...
    def read(self, path: str) -> bytes: ...
    def write(self, path: str, content: bytes) -> None:
        """Durably."""

    def creating(self, path: str, spool: str) -> contextlib.AbstractContextManager[IO[bytes]]:
        """The file appears whole, at the end of the block. Until then it may be near `spool`."""

    def exists(self, path: str) -> bool: ...
    def remove(self, paths: Iterable[str]) -> None: ...
    def remove_folder(self, folder: str) -> None: ...
    def check(self, path: str) -> None:
        """Raises if that file, or files beside it, could not be written."""


def fixed_folder(pattern: str) -> str:
    """The part of a pattern up to its last slash before any wildcard."""
    return pattern[: re.split(WILDCARD, pattern)[0].rfind("/") + 1]


def _visible(paths: Iterable[str], folder: str) -> list[str]:
    """Spark and others keep their own files under names that start with a dot or an underscore."""
    hidden = re.compile(r"(^|/)(\.|_(?![^/]*=[^/]*/))")  # But _id=1/ is a partition.
    return sorted(path for path in paths if not hidden.search(path[len(folder) :]))


def _refuse_folder(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise Fault(f"cannot list the folder {error.filename}: {error.strerror}")


def _size_of(path: str) -> int:
    try:
        return Path(path).stat().st_size
    except OSError:  # Reading it will say why.
        return 0


class Disk:
    def under(self, folder: str) -> list[str]:
        folders = os.walk(folder, onerror=_refuse_folder, followlinks=True)
        return [str(Path(parent, name)) for parent, _, names in folders for name in names]

    def matching(self, pattern: str) -> dict[str, int]:
        return {path: _size_of(path) for path in self._paths(pattern)}

    def _paths(self, pattern: str) -> list[str]:
        if Path(pattern).is_file():
            return [pattern]
        if Path(pattern).is_dir():
            return _visible(self.under(pattern), f"{Path(pattern)}/")
        paths = glob.glob(pattern, recursive=True)  # noqa: PTH207
        return _visible(filter(os.path.isfile, paths), fixed_folder(pattern))

    def open(self, path: str) -> IO[bytes]:
        return Path(path).open("rb")

    def read(self, path: str) -> bytes:
        return Path(path).read_bytes()

    def write(self, path: str, content: bytes) -> None:
        with self.creating(path, path) as file:
            file.write(content)

    @contextlib.contextmanager
    def creating(self, path: str, spool: str) -> Iterator[IO[bytes]]:
        target, draft = Path(path), Path(f"{spool}.draft")
        new = [each for file in (target, draft) for each in file.parents if not each.exists()]
        draft.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(target)
        for folder in {each.parent for each in (target, *new)}:
            descriptor = os.open(folder, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)

    def exists(self, path: str) -> bool:
        return Path(path).exists()

    def remove(self, paths: Iterable[str]) -> None:
        for path in paths:
            Path(path).unlink(missing_ok=True)

    def remove_folder(self, folder: str) -> None:
        shutil.rmtree(folder, ignore_errors=True)

    def check(self, path: str) -> None:
        folder = Path(path).parent
        if Path(path).is_dir():
            raise Fault(f"{path} is a folder: to add files to it, end the path in a slash")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise Fault(f"cannot write to the folder {folder}: {error.strerror}") from None


class Bucket:
    """Paths are whole URIs. The credentials are those that boto3 finds."""

    def __init__(self, endpoint: str) -> None:
        self._endpoint = endpoint or None

    @cached_property
    def _client(self) -> Any:
        config = needs("botocore.config", "s3").Config(
            connect_timeout=3,
            read_timeout=30,
            retries={"total_max_attempts": 2, "mode": "standard"},
            # Many servers other than Amazon's refuse the newer checksums.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        try:
            return needs("boto3", "s3").client("s3", endpoint_url=self._endpoint, config=config)
        except ValueError:
            raise Fault("the endpoint of S3 is no URL, such as http://HOST:PORT") from None

    @contextlib.contextmanager
    def _asking(self, path: str) -> Iterator[dict[str, str]]:
        """Gives the path's parameters, and tells an outage from a refusal."""
        errors = needs("botocore.exceptions", "s3")
        bucket, _, key = path.removeprefix("s3://").partition("/")
        try:
            try:
                yield {"Bucket": bucket, "Key": key}
            except needs("boto3.exceptions", "s3").S3UploadFailedError as error:
                raise error.__context__ or error from None
        except errors.ClientError as error:
            status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
            code = error.response.get("Error", {}).get("Code")
            if status >= 500 or status in (408, 429) or code == "RequestTimeout":
                raise away(f"S3 fails on {path}: {error}") from None
            raise Fault(f"S3 refuses {path}: {error}") from None
        except (
            errors.ConnectionError,
            errors.HTTPClientError,
            errors.IncompleteReadError,
        ) as error:
            raise away(f"S3 does not answer for {path}: {_without_login(error)}") from None
        except errors.NoCredentialsError:
            raise Fault(
                f"there are no credentials for {path}: set AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY, as secrets of the job if it is submitted"
            ) from None
        except errors.BotoCoreError as error:
            raise Fault(f"cannot use {path}: {_without_login(error)}") from None

    def under(self, folder: str) -> list[str]:
        return list(self._sizes(folder))

    def _sizes(self, folder: str, most: int | None = None) -> dict[str, int]:
        with self._asking(folder) as where:
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=where["Bucket"], Prefix=where["Key"], PaginationConfig={"MaxItems": most}
            )
            return {
                f"s3://{where['Bucket']}/{each['Key']}": each.get("Size", 0)
                for page in pages
                for each in page.get("Contents", ())
                if not each["Key"].endswith("/")
            }

    def matching(self, pattern: str) -> dict[str, int]:
        start = re.split(WILDCARD, pattern)[0]
        sizes = self._sizes(start)
        if pattern in sizes:
            paths = [pattern]
        elif start == pattern:
            folder = f"{pattern.removesuffix('/')}/"
            paths = _visible((path for path in sizes if path.startswith(folder)), folder)
        else:
            fitting = filter(_expression_of(pattern).fullmatch, sizes)
            paths = _visible(fitting, fixed_folder(pattern))
        return {path: sizes[path] for path in paths}

    def open(self, path: str) -> IO[bytes]:
        with self._asking(path) as where:
            head = self._client.head_object(**where)

        def fetch(begin: int, end: int) -> bytes:
            with self._asking(path) as where:
                # So that no part of a later version is taken for this one's.
                piece = {"Range": f"bytes={begin}-{end - 1}", "IfMatch": head["ETag"]}
                return self._client.get_object(**where, **piece)["Body"].read()  # type: ignore[no-any-return]

        return io.BufferedReader(_Ranges(fetch, head["ContentLength"]), BLOCK_BYTES)

    def read(self, path: str) -> bytes:
        with self._asking(path) as where:
            return self._client.get_object(**where)["Body"].read()  # type: ignore[no-any-return]

    def write(self, path: str, content: bytes) -> None:
        with self._asking(path) as where:
            self._client.put_object(**where, Body=content)

    @contextlib.contextmanager
    def creating(self, path: str, spool: str) -> Iterator[IO[bytes]]:
        with tempfile.TemporaryFile() as file:
            yield file
            file.seek(0)
            with self._asking(path) as where:
                self._client.upload_fileobj(file, **where)

    def exists(self, path: str) -> bool:
        return path in self._sizes(path, 1)

    def remove(self, paths: Iterable[str]) -> None:
        for path in paths:
            with self._asking(path) as where:
                self._client.delete_object(**where)

    def remove_folder(self, folder: str) -> None:
        self.remove(self.under(folder))

    def check(self, path: str) -> None:
        self._sizes(path, 1)


def _without_login(error: Exception) -> str:
    """boto3 quotes the endpoint's URL as it was given."""
    return re.sub(r"(?<=://)[^/\s]*@", "", str(error))


def _expression_of(pattern: str) -> re.Pattern[str]:
    meanings = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    parts = re.split(r"(\*\*/?|[*?]|\[[^]/]+\])", pattern)
    for at, part in enumerate(parts):
        if at % 2 == 0:
            parts[at] = re.escape(part)
        else:
            parts[at] = meanings.get(part) or part.replace("\\", r"\\").replace("[!", "[^")
    return re.compile("".join(parts), re.S)


class _Ranges(io.RawIOBase):
    def __init__(self, fetch: Any, size: int) -> None:
        self._fetch, self._size, self._offset = fetch, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._offset = (0, self._offset, self._size)[whence] + offset
        return self._offset

    def readinto(self, buffer: Any) -> int:
        end = min(self._offset + len(buffer), self._size)
        content = self._fetch(self._offset, end) if self._offset < end else b""
        buffer[: len(content)] = content
        self._offset += len(content)
        return len(content)
