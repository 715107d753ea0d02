"""Fits a classifier to the iris data that comes with scikit-learn, and saves it for score.py."""

import pickle
from pathlib import Path

from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

iris = load_iris()
model = LogisticRegression(max_iter=1000).fit(iris.data, iris.target_names[iris.target])
Path("model.pickle").write_bytes(pickle.dumps(model))
