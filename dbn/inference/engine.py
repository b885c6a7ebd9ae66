"""Exact inference on blocks of rows: likelihoods, posteriors and expected statistics."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dbn.errors import InputError, listing
from dbn.inference.gaps import solve_rows
from dbn.inference.observed import score_observed
from dbn.inference.parameters import Parameters
from dbn.inference.structure import GAUSSIAN, NOISY_OR, Structure
from dbn.inference.workspace import MAX_CELLS, NONE, Model, Results, Workspace
from dbn.model.network import Network
from dbn.stats.arrays import Floats, Ints
from dbn.stats.block import Block

_NO_NODES = np.empty(0, np.int64)
_NOTHING = Results(
    row_logs=np.empty(0),
    node_logs=np.empty(0),
    surprises=np.empty(0),
    culprits=np.empty(0, np.int64),
    beliefs=np.empty((0, 0)),
    centres=np.empty(0),
    sums=np.empty(0),
)


@dataclass(frozen=True)
class Expected:
    """A summary: the statistics and the likelihood of noisy-ORs, and of families with gaps."""

    log_likelihood: float
    counts: Floats
    sums: Floats
    """As in `Results.sums`."""

    def merge(self, other: "Expected") -> "Expected":
        return Expected(
            self.log_likelihood + other.log_likelihood,
            self.counts + other.counts,
            self.sums + other.sums,
        )


@dataclass(frozen=True, eq=False)
class Engine:
    """Takes blocks that have a column for every node, coded by the network's own states."""

    structure: Structure
    parameters: Parameters
    remedy: str
    """What to tell the user when a row is past the limit."""

    @classmethod
    def of(cls, network: Network, remedy: str = "") -> "Engine":
        structure = Structure.of(network.graph)
        return cls(structure, Parameters.of(structure, network), remedy)

    @cached_property
    def logs(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.parameters.probabilities)

    @cached_property
    def model(self) -> Model:
        structure, variances = self.structure, self.parameters.variances
        return Model(
            nodes=structure.nodes,
            links=structure.links,
            equations=self.parameters.equations,
            precisions=1 / variances,
            peaks=-np.log(2 * np.pi * variances) / 2,
            surprises=structure.reduce_distributions(np.maximum, self.logs) - self.logs,
        )

    def score(self, block: Block, explain: bool = False, skip_gaps: bool = False) -> Results:
        """Log-likelihoods by row and by node; with `explain`, each row's most surprising node."""
        results = _NOTHING._replace(node_logs=np.zeros(len(self.structure.names)))
        if explain:
            results = results._replace(
                surprises=np.full(len(block), -np.inf), culprits=np.full(len(block), NONE)
            )
        if skip_gaps:  # Only the kernel for gaps looks at this, so the other still skips them.
            block = replace(block, incomplete=frozenset())
        return self._run(block, results, observed=np.arange(len(self.structure.names)))[0]

    def beliefs(self, block: Block, names: Sequence[str]) -> dict[str, Floats]:
        """For each node, its states' probabilities or else its mean and variance, by rows.

        An observed value is certain. NaN stands where the evidence around a gap is impossible.
        """
        numbers = [self.structure.number[name] for name in names]
        sizes = self.structure.nodes["size"][numbers]
        ends = np.cumsum(np.where(sizes, sizes, 2))
        wanted = np.full(len(self.structure.names), NONE)
        wanted[numbers] = [0, *ends[:-1]]
        table = np.zeros((ends[-1], len(block)))
        beliefs = dict(zip(names, np.split(table, ends[:-1]), strict=True))
        for name, size in zip(names, sizes, strict=True):
            at = block.layout.position[name]
            if size:
                beliefs[name][:] = block.codes[at] == np.arange(size)[:, None]
            else:
                beliefs[name][0] = block.values[at]
        self._run(block, _NOTHING._replace(beliefs=table), wanted=wanted)
        with np.errstate(invalid="ignore"):
            for name, size in zip(names, sizes, strict=True):
                if size:
                    beliefs[name] /= beliefs[name].sum(axis=0)
        return beliefs

    def expect(self, block: Block, centres: Floats, chained: Collection[str]) -> Expected:
        """The E-step. Complete families are left to a summary that is made once.

        A noisy-OR has no such summary, so its complete rows add to the likelihood here, and to the
        counts too if it is in `chained`.
        """
        structure = self.structure
        sums = np.zeros(structure.lengths["sums"])
        in_chain = np.sort(np.array([structure.number[name] for name in chained], np.int64))
        plain = np.setdiff1d(np.flatnonzero(structure.nodes["kind"] == NOISY_OR), in_chain)
        results, counts = self._run(
            block, _NOTHING._replace(centres=centres, sums=sums), observed=plain, chained=in_chain
        )
        return Expected(_weighted_sum(results.row_logs, block), counts, sums)

    def _run(
        self,
        block: Block,
        results: Results,
        observed: Ints = _NO_NODES,
        chained: Ints = _NO_NODES,
        wanted: Ints | None = None,
    ) -> tuple[Results, Floats]:
        """Solve the families with gaps, and add the complete ones of the `observed` nodes."""
        kinds = self.structure.nodes["kind"]
        results = results._replace(row_logs=np.zeros(len(block)))
        weights = np.ones(len(block)) if block.weights is None else block.weights
        arrays = (block.values, block.codes, block.layout.positions(self.structure.names), weights)
        if len(observed):
            score_observed(self.model, self.logs, results, *arrays, observed)
        if not block.incomplete and not len(chained):
            return results, np.zeros(len(self.logs))
        work = Workspace.of(self.structure, self.logs)
        if not solve_rows(
            self.model,
            work,
            results,
            *arrays,
            np.full(len(kinds), NONE) if wanted is None else wanted,
            chained if NOISY_OR in kinds else None,
            bool((kinds != GAUSSIAN).any()) or None,
            GAUSSIAN in kinds or None,
            len(results.node_logs) > 0 or None,
        ):
            raise self._refusal(work)
        return results, work.mass[: len(self.logs)].copy()

    def _refusal(self, work: Workspace) -> InputError:
        """Elimination has taken the easy variables first, so those left are the tangled ones."""
        variables = work.variables
        left = (variables["added"] == work.used["row"]) & (variables["rank"] == NONE)
        tangled = [self.structure.names[at] for at in np.unique(variables["owner"][left])]
        return InputError(
            f"In one row, the unobserved nodes {listing(tangled)} depend on each other too closely "
            f"for exact inference. The limit is {MAX_CELLS:,} joint states a row, or about 1,000 "
            f"continuous nodes coupled at once. {self.remedy}"
        )


def _weighted_sum(row_logs: Floats, block: Block) -> float:
    """A row of weight 0 does not count, even if it is impossible."""
    if block.weights is None:
        return float(row_logs.sum())
    counted = block.weights > 0
    return float((row_logs[counted] * block.weights[counted]).sum())
