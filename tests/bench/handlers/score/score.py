"""Scores rows of 20 features with a small random forest, fitted from a fixed seed on import."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier


def _fit() -> RandomForestClassifier:
    random = np.random.RandomState(1)
    rows = random.uniform(-1, 1, size=(2000, 20))
    labels = (rows * random.normal(size=20)).sum(axis=1) > 0
    forest = RandomForestClassifier(n_estimators=10, max_depth=6, random_state=1)
    return forest.fit(rows, labels.astype(np.int64))


MODEL = _fit()


def predict(*columns: np.ndarray) -> np.ndarray:
    # Trees compare in float32, and stacking whole columns is the cheapest way to a matrix.
    return MODEL.predict(np.array(columns, dtype=np.float32).T)
