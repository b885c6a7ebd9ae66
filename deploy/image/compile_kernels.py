"""Runs every method and kind of node once, so that numba's cache holds the kernels."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import dbn
from dbn.estimators.gaussian.methods import METHODS

ROWS = 100_000  # More than a sample holds, so that every pass runs.
GAUSSIAN = "[x][y|x][z|x:y]"
DISCRETE = "[flu][cold][fever|flu:cold]"
MIXED = "[flu][cold][fever|flu:cold][x|flu][y|x][z|x:y]"
NOISY_OR = '[nodes.flu]\n[nodes.cold]\n[nodes.fever]\nparents = ["flu", "cold"]\ntype = "noisy_or"'

random = np.random.default_rng(0)
frame = pd.DataFrame(random.normal(size=(ROWS, 3)).cumsum(axis=1), columns=["x", "y", "z"])
frame["flu"], frame["cold"] = random.random(ROWS) < 0.3, random.choice(["no", "yes"], ROWS)
frame["fever"] = random.random(ROWS) < 0.1 + 0.6 * frame["flu"]
frame = frame.astype({"flu": "boolean", "fever": "boolean"})

with tempfile.TemporaryDirectory() as name:
    whole, gaps, graph = Path(name, "whole"), Path(name, "gaps"), Path(name, "graph.toml")
    frame.to_parquet(whole)
    frame.mask(random.random(frame.shape) < 0.05).to_parquet(gaps)
    graph.write_text(NOISY_OR)
    dbn.fit(frame.assign(weight=2.0), DISCRETE, weights="weight")  # Counted as large tables are.
    for data in (whole, gaps):
        for method in METHODS:
            dbn.fit([data, whole], GAUSSIAN, method=method)
        dbn.fit(data, GAUSSIAN, method="cauchy", overlap=True)
        for each in (GAUSSIAN, DISCRETE, MIXED, graph):
            model = dbn.fit([data, whole], each)
            dbn.score(data, model)
            dbn.predict(gaps, model)
            dbn.simulate(model, 1000)
