"""Fill in missing, hidden or chosen values from all the other evidence in each row."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from dbn.errors import InputError, suggestion
from dbn.formats.fields import label
from dbn.inference.engine import Engine
from dbn.model.network import Network
from dbn.pipeline.evidence import Tally, as_names, open_evidence, refuse_repeats, without_unseen
from dbn.pipeline.load import load
from dbn.pipeline.result import Result
from dbn.report.scores import describe_prediction
from dbn.runtime.session import connect
from dbn.stats.arrays import Ints
from dbn.stats.block import MISSING, Block, States
from dbn.stats.passes import Pass
from dbn.storage.location import Location, Url
from dbn.storage.output import Categories, OutputFolder, arrow_table

if TYPE_CHECKING:
    import pandas

MAX_FRAME_CELLS = 2**29
_PART_CELLS = 2**22
"""The output can be many times as wide as the input, so a block is written in parts this large."""
_REMEDY = "Name fewer nodes with --target, or leave such rows out with --filter."


class Prediction(Result):
    """`rows`, `impossible_rows`, `unseen`, `targets` and `out`."""

    def __repr__(self) -> str:
        return describe_prediction(self)


def predict(
    data: Any,
    model: Url | Network,
    out: Url | None = None,
    *,
    target: str | Iterable[str] = (),
    keep: str | Iterable[str] = (),
    filter: str | Iterable[str] = (),
    scheduler: Any = None,
) -> "Prediction | pandas.DataFrame":
    """Write every node with its gaps filled in; or only the targets, whose columns are not read.

    Without `out`, the rows are returned as a DataFrame, with the counts in its `attrs`.
    """
    network, targets, keep = load(model), as_names(target), as_names(keep)
    for name in targets:
        if name not in network.nodes:
            raise InputError(
                f"--target {name!r} is not a node of the model.{suggestion(name, network.nodes)}"
            )
    states = {name: network.states.get(name) for name in targets or network.nodes}
    refuse_repeats([*keep, *(c for name in states for c in _columns(name, states[name]))])
    dataset, layout = open_evidence(data, network, as_names(filter), keep, unread=targets)
    folder = None if out is None else OutputFolder(Location.of(out), "predict", dataset)
    question = _PredictPass(Engine.of(network, _REMEDY), states, folder)
    with folder.writing() if folder else nullcontext(), connect(scheduler) as runtime:
        filled = runtime.scan(dataset, layout, question, "Predicting")
    if folder is not None:
        return Prediction(filled.tally.fields(), targets=list(states), out=str(folder.location))
    return _frame(filled, data)


def _columns(name: str, states: States | None) -> list[str]:
    if states is None:
        return [name, f"{name}_variance"]
    return [name, *(f"{name}_probability_{label(state)}" for state in states)]


@dataclass(frozen=True)
class _Filled:
    tally: Tally
    tables: tuple[Any, ...]
    """The rows themselves, where there is no folder to write them to."""
    ids: tuple[Ints, ...]

    def merge(self, other: "_Filled") -> "_Filled":
        tally, tables = self.tally.merge(other.tally), self.tables + other.tables
        if tables and tally.rows * tables[0].num_columns > MAX_FRAME_CELLS:
            raise InputError(
                f"The limit for a DataFrame is {MAX_FRAME_CELLS:,} values, and the predictions "
                "hold more. Give `out`, to write them as Parquet."
            )
        return _Filled(tally, tables, self.ids + other.ids)


@dataclass(frozen=True)
class _PredictPass(Pass[_Filled]):
    engine: Engine
    states: Mapping[str, States | None]
    """Of the nodes to write; None for a continuous one."""
    folder: OutputFolder | None

    def summarize(self, block: Block) -> _Filled:
        block, unseen = without_unseen(block)
        impossible, tables = np.zeros(len(block), dtype=bool), []
        for start in range(0, len(block), self._part_rows):
            rows = np.arange(start, min(start + self._part_rows, len(block)))
            columns: dict[str, Any] = {}
            for name, belief in self.engine.beliefs(block.take(rows), [*self.states]).items():
                unknown, states = np.isnan(belief[0]), self.states[name]
                impossible[rows] |= unknown
                values: list[Any] = [*belief]
                if states is not None:
                    likeliest = np.where(unknown, MISSING, belief.argmax(axis=0))
                    values.insert(0, Categories(likeliest, states))
                columns |= dict(zip(_columns(name, states), values, strict=True))
            carried = None if block.carried is None else block.carried.slice(start, len(rows))
            if self.folder is None:
                tables.append(arrow_table(columns, carried))
            else:
                self.folder.write(int(block.ids[start]), columns, carried)
        return _Filled(Tally.of(impossible, unseen), tuple(tables), (block.ids,) if tables else ())

    @cached_property
    def _part_rows(self) -> int:
        width = sum(len(_columns(name, states)) for name, states in self.states.items())
        return max(_PART_CELLS // width, 64)


def _frame(filled: _Filled, data: Any) -> "pandas.DataFrame":
    import pandas

    frame = pandas.concat([table.to_pandas() for table in filled.tables], ignore_index=True)
    if isinstance(data, pandas.DataFrame):
        # So that assigning a column back puts each value in its row, even after a filter.
        frame.index = data.index[np.concatenate(filled.ids)]
    frame.attrs = filled.tally.fields()
    return frame
