"""Files as sources: the rows of Parquet and Avro, and the bytes of text that the engine parses."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterator
from typing import Any

from headrace._handlers import Fault, Retry, needs
from headrace_worker.connectors import arrow_columns, partitions
from headrace_worker.connectors.places import BLOCK_BYTES, Disk, Place
from headrace_worker.connectors.source_server import BuiltInSource
from headrace_worker.pipeline.wire import Message

MAX_FILE_SPLITS = 512  # Each keeps a file open.


def _folded(name: str) -> str:
    return re.sub("[ -]", "_", name.strip().lower())


class _Files(BuiltInSource):
    def __init__(self, place: Place, pattern: str, *, split_per_file: bool) -> None:
        self._place, self._pattern, self._split_per_file = place, pattern, split_per_file
        self._remarks: Message = {}
        self._later: dict[str, int] = {}

    def remarks(self) -> Message:
        return self._remarks

    def files(self) -> list[str]:
        if not (sizes := self._place.matching(self._pattern)):
            raise Fault(f"there is no file {self._pattern}: check the path")
        total, ends = sum(sizes.values()), itertools.accumulate(sizes.values())
        self._later = {path: total - end for path, end in zip(sizes, ends, strict=True)}
        return list(sizes)

    def bytes_after(self, path: str) -> int:
        """Of the files that follow it in its split."""
        if self._split_per_file:
            return 0
        if not self._later:  # Another worker has listed them.
            self.files()
        return self._later.get(path, 0)


class Blocks(_Files):
    """Its splits are the files, which the engine may read in turn. A position is an offset."""

    def splits(self) -> list[str]:
        return self.files()

    def read(self, split: str, position: Any) -> Iterator[tuple[list[bytes], int]]:
        with self._place.open(split) as file:
            if (size := file.seek(0, os.SEEK_END)) < position:
                raise Fault(f"{split} is shorter than the part of it that the job has already read")
            file.seek(position)
            while block := file.read(BLOCK_BYTES):
                position += len(block)
                self._remarks = {"left_bytes": size - position + self.bytes_after(split)}
                yield [block], position


class _RowFiles(_Files):
    """A position is a file, and how many of its rows have been read."""

    format = ""

    def __init__(
        self, place: Place, pattern: str, fields: list[Message] | None, *, split_per_file: bool
    ) -> None:
        super().__init__(place, pattern, split_per_file=split_per_file)
        self._fields = fields

    def splits(self) -> list[str]:
        files = self.files()
        if self._split_per_file and len(files) > MAX_FILE_SPLITS:
            raise Fault(
                f"{self._pattern} names {len(files)} files, and split_per_file takes at most "
                f"{MAX_FILE_SPLITS}"
            )
        return files if self._split_per_file else [""]

    def read(self, split: str, position: Any) -> Iterator[tuple[Any, tuple[str, int]]]:
        files = [split] if split else self.files()
        # A job that starts from a snapshot may have been given other files.
        last, done = position if position and position[0] in files else ("", 0)
        for path in (path for path in files if path >= last):
            row = done if path == last else 0
            try:
                for rows, left in self.rows_of(path, row):
                    self._remarks = {"place": f"{path}, row ", "first": row + 1, **left}
                    row += len(rows)
                    yield rows, (path, row)
            except (Fault, Retry, MemoryError):
                raise
            except Exception as error:
                cause = "it is cut short" if isinstance(error, EOFError) else error
                raise Fault(f"{path} cannot be read as {self.format}: {cause}") from None

    def rows_of(self, path: str, first: int) -> Iterator[tuple[Any, Message]]:
        """Some rows, and the `left_items` or `left_bytes` of the split after them."""
        raise NotImplementedError

    def fields_by_column(self, path: str, columns: list[str]) -> dict[str, str]:
        """Names match as they do in a CSV file's header."""
        found, exact = {}, {field["name"] for field in self._fields or ()}
        for field in self._fields or ():
            name = field["name"]
            alike = [each for each in columns if each == name] or [
                each for each in columns if each not in exact and _folded(each) == _folded(name)
            ]
            if len(alike) > 1:
                raise Fault(f"{path} has several columns for '{name}': {', '.join(alike)}")
            if alike:
                found[alike[0]] = name
            elif not field["optional"] and "fallback" not in field:
                raise Fault(f"{path} has no column '{name}', only {', '.join(columns)}")
        return found


class Parquet(_RowFiles):
    format = "Parquet"
    BATCH_ROWS = 65_536
    BATCH_BYTES = 4 << 20
    _rows_seen = _bytes_seen = 0  # Of the files that it has opened.

    def rows_of(self, path: str, first: int) -> Iterator[tuple[Any, Message]]:
        pa, parquet = needs("pyarrow", "parquet"), needs("pyarrow.parquet", "parquet")
        is_local = isinstance(self._place, Disk)
        with pa.OSFile(path) if is_local else self._place.open(path) as source:
            size = source.seek(0, os.SEEK_END)
            file = parquet.ParquetFile(
                source,
                pre_buffer=False,
                coerce_int96_timestamp_unit="us",
                page_checksum_verification=True,
            )
            names = file.schema_arrow.names
            folders = partitions.values_of(file.schema_arrow, path, self._pattern)
            fields = self.fields_by_column(path, [*names, *folders])
            if first > file.metadata.num_rows:
                raise Fault(f"{path} is shorter than the part of it that the job has already read")
            wanted = [name for name in fields if name in names]
            self._rows_seen += file.metadata.num_rows
            self._bytes_seen += size
            # An exact count would have to open every file first.
            later = self.bytes_after(path) * self._rows_seen // self._bytes_seen
            left = file.metadata.num_rows - first + later
            for batch in self._batches(file, wanted or None, first):
                left -= len(batch)
                for name, value in folders.items():
                    batch = batch.append_column(name, pa.repeat(value, len(batch)))
                batch = batch.rename_columns([fields.get(n, n) for n in batch.schema.names])
                yield arrow_columns.with_times_read(batch, self._fields or []), {"left_items": left}

    def _batches(self, file: Any, columns: list[str] | None, first: int) -> Iterator[Any]:
        for index in range(file.num_row_groups):
            group = file.metadata.row_group(index)
            if first >= group.num_rows:
                first -= group.num_rows
                continue
            fitting = self.BATCH_BYTES * group.num_rows // max(group.total_byte_size, 1)
            size = max(min(fitting, self.BATCH_ROWS), 1)
            for batch in file.iter_batches(size, [index], columns, use_threads=False):
                if first < len(batch):
                    yield batch.slice(first)
                first = max(first - len(batch), 0)


class Avro(_RowFiles):
    format = "Avro"
    BATCH_ROWS = 4096

    def rows_of(self, path: str, first: int) -> Iterator[tuple[Any, Message]]:
        with self._place.open(path) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(0)
            blocks = needs("fastavro", "avro").block_reader(file)
            schema = blocks.writer_schema
            fields, end = {}, file.tell()
            if isinstance(schema, dict) and "fields" in schema:
                fields = self.fields_by_column(path, [field["name"] for field in schema["fields"]])
            for block in blocks:
                end = file.tell()
                if first < block.num_records:
                    records = itertools.islice(block, first, None)
                    while rows := list(itertools.islice(records, self.BATCH_ROWS)):
                        if any(column != name for column, name in fields.items()):
                            rows = [{name: row[c] for c, name in fields.items()} for row in rows]
                        yield rows, {"left_bytes": max(size - end, 0) + self.bytes_after(path)}
                first = max(first - block.num_records, 0)
            if end != file.seek(0, os.SEEK_END):  # fastavro takes a torn count for the end.
                raise EOFError
        if first > 0:
            raise Fault(f"{path} is shorter than the part of it that the job has already read")
