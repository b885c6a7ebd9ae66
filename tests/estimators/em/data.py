"""Data and graphs that the tests of EM share."""

import numpy as np
import pandas as pd

import dbn
from dbn.model.graph import Graph, NodeSpec

EDGES = [("a", "y"), ("b", "y")]


def with_gaps(frame, share, seed=0):
    frame = frame.astype({name: "boolean" for name in frame if frame[name].dtype == bool})
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < share)


def sampled(network, rows, share, seed=0):
    return with_gaps(dbn.simulate(network, rows=rows, seed=seed), share, seed)


def regression(rows=2_000):
    """y = 2 a - b + noise."""
    a, b, noise = np.random.default_rng(0).normal(size=(3, rows))
    return pd.DataFrame({"a": 3 * a + 100, "b": b, "y": 6 * a + 200 - b + noise})


def frame_of(matrix):
    return pd.DataFrame(matrix).add_prefix("x")


def mixture(columns, classes, correlated=True):
    columns = list(columns)
    nodes = {"class": NodeSpec(states=tuple(range(classes)), hidden=True)}
    for at, name in enumerate(columns):
        nodes[name] = NodeSpec(("class", *columns[: at * correlated]))
    return Graph(nodes)


def factors(columns, count=1):
    hidden = tuple(f"factor{at}" for at in range(count))
    return Graph(
        dict.fromkeys(hidden, NodeSpec(hidden=True)) | dict.fromkeys(columns, NodeSpec(hidden))
    )


def found(model, kind):
    """The nodes that have a finding of this kind."""
    return [finding.node for finding in model.findings if finding.kind == kind]
