"""Names the species of an iris from a line such as "5.1,3.5,1.4,0.2".

The numbers are the length and width of the sepal, then of the petal, in centimetres.
"""

import pickle
from pathlib import Path

# Loaded once by each worker. init.sh has written it.
MODEL = pickle.loads(Path("model.pickle").read_bytes())


def transform_list(lines: list[str]) -> list[str]:
    # A bad line may raise: the engine finds it, and scores the others.
    rows = [[float(field) for field in line.split(",")] for line in lines]
    return [str(label) for label in MODEL.predict(rows)]
