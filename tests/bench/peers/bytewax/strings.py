"""Pi2, with the handler called on whole batches, which are tallied before the exchange."""

import sys
from pathlib import Path

import bytewax.operators as op
from bytewax.connectors.files import DirSource
from bytewax.dataflow import Dataflow
from pi2 import handle

from bench.peers.bytewax import cluster


def main(folder: Path) -> None:
    flow = Dataflow("pi2")
    points = op.input("points", flow, DirSource(folder, batch_size=1000))
    tallies = op.flat_map_batch(
        "handle", points, lambda batch: [(handle(batch).count("1"), len(batch))]
    )
    cluster.print_total(tallies, lambda inside, total: 4 * inside / total)
    cluster.run(flow)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
