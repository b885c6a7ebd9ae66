"""KL against rows for every method, beside an estimate that ignores the graph."""

import itertools
import math
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from dbn.model.network import Network
from jobs.experiments.common import (
    COLOURS,
    GREY,
    METHODS,
    Record,
    as_published,
    distinct,
    fitted_kl,
    markdown,
    median,
    save,
)

UNSTRUCTURED = "sample covariance"


def row_counts(quick: bool) -> tuple[int, ...]:
    return (200, 400) if quick else (1000, 2000, 3000, 5000)


def every_method(truth: Network, data: Any, graph: Any = None, **options: Any) -> Record:
    found = {
        method: fitted_kl(truth, data, graph, **as_published(method), **options)
        for method in METHODS[:-1]
    }
    options.pop("variance", None)  # `robust` has an estimate of its own.
    found["robust"] = fitted_kl(truth, data, graph, method="robust", **options)
    # Least squares on a complete graph is the sample covariance, but for its divisors.
    complete = list(itertools.combinations(truth.graph.order, 2))
    return found | {UNSTRUCTURED: fitted_kl(truth, data, complete, **options)}


def report_curves(records: list[Record], picture: Path, columns: int) -> str:
    """Draw a panel for each setting, and tabulate the ends of the curves."""
    settings, labels = distinct(records, "setting"), [*METHODS, UNSTRUCTURED]
    counts = distinct(records, "rows")
    height = math.ceil(len(settings) / columns)
    figure = Figure((10.5, 0.5 + 3 * height), layout="constrained")
    for at, setting in enumerate(settings):
        axes = figure.add_subplot(height, columns, at + 1, title=setting, yscale="log")
        for label in labels:
            curve = [median(records, label, setting=setting, rows=rows) for rows in counts]
            style = "--" if label in (UNSTRUCTURED, "robust") else "-"
            axes.plot(counts, curve, style, marker=".", color=COLOURS.get(label, GREY), label=label)
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(NullFormatter())
        axes.set(xlabel="rows", ylabel="" if at % columns else "KL from the truth")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=len(labels))
    save(figure, picture)
    ends = [
        [setting, rows, *(median(records, label, setting=setting, rows=rows) for label in labels)]
        for setting in settings
        for rows in (counts[0], counts[-1])
    ]
    return markdown(["Median KL", "Rows", *labels], ends)
