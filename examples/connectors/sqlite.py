"""A SQLite source and sink, both exactly-once.

headrace run sqlite.py FROM.db PATTERN TO.db TABLE [--follow]

Copies the rows of all tables that match a pattern, such as 'sales_*', into one that exists.
"""

import json
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import headrace as hr

Row = dict[str, Any]


def connect(path: Path) -> sqlite3.Connection:
    """Makes no file. Waits up to a minute for a lock."""
    return sqlite3.connect(f"{path.as_uri()}?mode=rw", 60, isolation_level=None, uri=True)


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def rowid_after(position: int | None) -> int:
    return -(2**63) if position is None else position + 1


class SqliteSource(hr.Source[Row]):
    """Each table is a split, and a rowid its position, so rows may only be added, in that order."""

    def __init__(self, path: str, pattern: str, *, follow: bool = False, batch: int = 1000) -> None:
        self.path, self.pattern, self.batch = Path(path).absolute(), pattern, batch
        self.name = f"{self.path.name}:{pattern}"
        self.bounded = not follow

    def splits(self) -> list[str]:
        query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB ? ORDER BY name"
        with closing(connect(self.path)) as database:
            return [name for (name,) in database.execute(query, [self.pattern])]

    def read(self, split: str, position: int | None) -> Iterator[tuple[list[Row], int | None]]:
        query = f"SELECT rowid, * FROM {quoted(split)} WHERE rowid >= ? ORDER BY rowid LIMIT ?"
        with closing(connect(self.path)) as database:
            while True:
                cursor = database.execute(query, [rowid_after(position), self.batch])
                names = [column[0] for column in cursor.description[1:]]
                if rows := cursor.fetchall():
                    position = rows[-1][0]
                elif self.bounded:
                    return
                yield [dict(zip(names, row[1:], strict=True)) for row in rows], position

    def backlog(self, split: str, position: int | None) -> int:
        query = f"SELECT count(*) FROM {quoted(split)} WHERE rowid >= ?"
        with closing(connect(self.path)) as database:
            return int(database.execute(query, [rowid_after(position)]).fetchone()[0])


class SqliteSink(hr.Sink[Row]):
    """One transaction has a load's rows, its number, and which rows the table refused."""

    single_writer = True

    def __init__(self, path: str, table: str) -> None:
        self.path, self.table = Path(path).absolute(), table
        self.name = f"{self.path.name}:{table}"

    def open(self) -> None:
        self.database = connect(self.path)
        self.database.execute("CREATE TABLE IF NOT EXISTS headrace_loads (writer, number, refused)")

    def publish(self, load: hr.Load) -> None:
        run, key = self.database.execute, [load.writer, load.number]
        with self.database:
            run("BEGIN IMMEDIATE")
            query = "SELECT number, refused FROM headrace_loads WHERE writer = ? AND number >= ?"
            if known := dict(run(query, key).fetchall()):
                refused = json.loads(known.get(load.number, "[]"))
            else:
                refused = [(at, why) for at, row in enumerate(load.data) if (why := self.add(row))]
                run("DELETE FROM headrace_loads WHERE writer = ? AND refused = '[]'", key[:1])
                run("INSERT INTO headrace_loads VALUES (?, ?, ?)", [*key, json.dumps(refused)])
        for at, why in refused:
            self.context.reject(load.data[at], why)

    def add(self, row: Row) -> str | None:
        names, marks = ", ".join(map(quoted, row)), ", ".join("?" * len(row))
        insert = f"INSERT OR ABORT INTO {quoted(self.table)} ({names}) VALUES ({marks})"
        try:
            self.database.execute(insert, list(row.values()))
        except sqlite3.IntegrityError as error:
            return str(error)
        return None

    def close(self) -> None:
        self.database.close()


if __name__ == "__main__":
    source, pattern, target, table, *flags = sys.argv[1:]
    pipeline = hr.Pipeline("Copy", dead_letters="topic:refused")
    rows = pipeline.read_from(SqliteSource(source, pattern, follow="--follow" in flags))
    rows.write_to(SqliteSink(target, table))
    pipeline.run()
