"""The chess job's handler on a single-threaded worker process for each core."""

import itertools
import sys
from pathlib import Path

import heatmap
from dask.distributed import Client, LocalCluster

from bench import WORKERS, chess_games

# Enough work for a task that scheduling costs little, and little enough for an even finish.
GAMES_PER_TASK = 10


def main(pgn: Path) -> None:
    items = chess_games.items(pgn)
    tasks = [
        items[start : start + GAMES_PER_TASK] for start in range(0, len(items), GAMES_PER_TASK)
    ]
    cluster = LocalCluster(
        n_workers=WORKERS, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        results = client.gather(client.map(heatmap.process, tasks))
    chess_games.write_summary(itertools.chain.from_iterable(results))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
