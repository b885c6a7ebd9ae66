"""How likely data is under a model: in all, by node and by row."""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from dbn.errors import InputError
from dbn.inference.engine import Engine
from dbn.inference.parameters import exact_nodes
from dbn.model.network import Network
from dbn.pipeline.evidence import Tally, as_names, open_evidence, refuse_repeats, without_unseen
from dbn.pipeline.load import load
from dbn.pipeline.result import Result
from dbn.report.scores import describe_score
from dbn.runtime.session import connect
from dbn.stats.arrays import Floats
from dbn.stats.block import Block
from dbn.stats.passes import Pass
from dbn.storage.location import Location, Url
from dbn.storage.output import Categories, OutputFolder

COLUMNS = ("log_likelihood", "most_surprising_node", "surprise")
_REMEDY = "Use --missing skip, which scores each node on its complete rows."


class Score(Result):
    """`rows`, `log_likelihood`, `nodes`, `impossible_rows`, `unseen`, `exact_nodes` and `out`."""

    def __repr__(self) -> str:
        return describe_score(self)


def score(
    data: Any,
    model: Url | Network,
    out: Url | None = None,
    *,
    keep: str | Iterable[str] = (),
    filter: str | Iterable[str] = (),
    weights: str | None = None,
    missing: str = "exact",
    scheduler: Any = None,
) -> Score:
    """The log-likelihood of the data in nats, with whatever is missing or hidden marginalised.

    With `out`, each row's is written as Parquet too, after the columns of `keep`. With
    `missing="skip"`, a node is scored only in the rows where it and its parents have values.
    """
    if missing not in ("exact", "skip"):
        raise InputError(f"--missing takes exact or skip, not {missing!r}.")
    network, keep = load(model), as_names(keep)
    if keep and out is None:
        raise InputError("--keep copies columns to the output, so it needs --out.")
    refuse_repeats([*keep, *COLUMNS])
    dataset, layout = open_evidence(data, network, as_names(filter), keep, weights=weights)
    folder = None if out is None else OutputFolder(Location.of(out), "score", dataset)
    engine = Engine.of(network, _REMEDY)
    with folder.writing() if folder else nullcontext(), connect(scheduler) as runtime:
        totals = runtime.scan(
            dataset, layout, _ScorePass(engine, missing == "skip", folder), "Scoring"
        )
    by_node = dict(zip(engine.structure.names, totals.node_logs.tolist(), strict=True))
    return Score(
        totals.tally.fields(),
        log_likelihood=float(totals.node_logs.sum()),
        nodes={name: by_node[name] for name in network.nodes},
        exact_nodes=exact_nodes(network),
        out=str(folder.location) if folder else None,
    )


@dataclass(frozen=True)
class _Totals:
    tally: Tally
    node_logs: Floats

    def merge(self, other: "_Totals") -> "_Totals":
        return _Totals(self.tally.merge(other.tally), self.node_logs + other.node_logs)


@dataclass(frozen=True)
class _ScorePass(Pass[_Totals]):
    engine: Engine
    skip_gaps: bool
    folder: OutputFolder | None

    def summarize(self, block: Block) -> _Totals:
        block, unseen = without_unseen(block)
        found = self.engine.score(block, self.folder is not None, self.skip_gaps)
        if self.folder is not None:
            structure = self.engine.structure
            for name, rows in unseen.items():
                found.culprits[rows], found.surprises[rows] = structure.number[name], np.inf
            culprits = Categories(found.culprits, structure.names)
            columns = (found.row_logs, culprits, np.maximum(found.surprises, 0))
            self.folder.write(
                int(block.ids[0]), dict(zip(COLUMNS, columns, strict=True)), block.carried
            )
        return _Totals(Tally.of(found.row_logs == -np.inf, unseen), found.node_logs)
