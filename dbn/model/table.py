"""A discrete node with a probability table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from dbn.model.graph import Kind
from dbn.stats.arrays import Floats
from dbn.stats.block import States

MAX_CELLS = 2**24


@dataclass(frozen=True, eq=False)
class Table:
    kind: ClassVar[Kind] = "table"

    parents: tuple[str, ...]
    states: States
    probabilities: Floats
    """Configurations of the parents by states. The last parent's state varies fastest."""
    case_rows: Floats | None = None
    """The rows that each configuration was fitted on. None in a model written by hand."""
    details: Mapping[str, Any] = field(default_factory=dict)

    @property
    def rows(self) -> float | None:
        return None if self.case_rows is None else float(self.case_rows.sum())
