"""Pi3 as a pandas function, on points made in the JVM.

A pandas function returns a value for every row, so this has Pi3's test, and the JVM counts.
"""

import sys

import pandas as pd
from pyflink.table import StreamTableEnvironment
from pyflink.table.udf import udf

from bench import WORKERS
from bench.peers.pyflink import session


def inside(x: pd.Series, y: pd.Series) -> pd.Series:
    a, b = x.to_numpy(), y.to_numpy()
    return pd.Series(a * a + b * b <= 1)


def main(count: int) -> None:
    # Batch mode takes the sum without a state update for every row.
    options = {"execution.runtime-mode": "BATCH", "python.fn-execution.arrow.batch.size": "10000"}
    streams = session.environment(WORKERS, options)
    tables = StreamTableEnvironment.create(streams)
    for name in ("X", "Y"):
        tables.create_java_temporary_system_function(name, f"bench.Functions${name}")
    function = udf(inside, result_type="BOOLEAN", func_type="pandas")
    tables.create_temporary_system_function("inside", function)
    numbers = tables.from_data_stream(session.numbers(streams, count))
    query = f"SELECT COUNT(*) FILTER (WHERE inside(X(f0), Y(f0))), COUNT(*) FROM {numbers}"
    with tables.execute_sql(query).collect() as rows:
        for hits, total in rows:
            print("result", 4 * hits / total, flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]))
