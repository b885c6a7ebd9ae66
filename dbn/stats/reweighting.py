"""One step of reweighted least squares with Tukey's bisquare, and what it rejected."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dbn.stats.arrays import Flags, Floats, Ints, kernel
from dbn.stats.block import Block
from dbn.stats.families import Families
from dbn.stats.moments import Moments
from dbn.stats.passes import Pass
from dbn.stats.residuals import residuals

CORE = 3.25
"""The standard deviations within which a residual counts towards the variance."""

_MOST_FILES = 256

# The columns of `Reweighted.sums`. psi is weight times residual, and slope is its derivative.
ROWS, REJECTED, PSI_SQUARES, PSI_SLOPES, CORE_ROWS, CORE_SQUARES = range(6)


@dataclass(frozen=True, eq=False)
class Gates:
    """For each family, sizes of residual that say how much a row counts."""

    reach: Floats
    """Where the bisquare weight falls to 0. Infinity gives every row a weight of 1."""
    limit: Floats
    """A row beyond this is rejected."""
    core: Floats
    """The variance is estimated from the rows within this."""
    sentinels: Floats
    """For each column instead: a value that marks a fault whatever the residual, or NaN."""
    doubted: Flags
    """For each member: a parent that rules out the rows in which it is outside its own core."""
    bounds: Floats
    """For each column, the values below and above which it would dominate a regression."""


@dataclass(frozen=True, eq=False)
class FileRejections:
    """Rows and rejected rows, as families by files, for the files with the most rejected."""

    files: Ints
    rows: Floats
    rejected: Floats

    def merge(self, other: "FileRejections") -> "FileRejections":
        files = np.union1d(self.files, other.files)
        rows, rejected = np.zeros((2, len(self.rows), len(files)))
        for part in (self, other):
            at = np.searchsorted(files, part.files)
            rows[:, at] += part.rows
            rejected[:, at] += part.rejected
        shares = rejected / np.maximum(rejected.sum(axis=1, keepdims=True), 1)
        kept = np.sort(np.argsort(-shares.max(axis=0), kind="stable")[:_MOST_FILES])
        return FileRejections(files[kept], rows[:, kept], rejected[:, kept])


@dataclass(frozen=True, eq=False)
class Reweighted:
    moments: Moments
    sums: Floats
    by_file: FileRejections

    def merge(self, other: "Reweighted") -> "Reweighted":
        return Reweighted(
            self.moments.merge(other.moments),
            self.sums + other.sums,
            self.by_file.merge(other.by_file),
        )


@dataclass(frozen=True, eq=False)
class ReweightPass(Pass[Reweighted]):
    """Each file's rows must be together in the block, as they are unless they were mixed."""

    families: Families
    coefficients: Floats
    gates: Gates

    def summarize(self, block: Block) -> Reweighted:
        gates, files = self.gates, block.files
        bounds = np.flatnonzero(np.diff(files, prepend=-1, append=-1))
        sums = np.zeros((len(self.families), len(bounds) - 1, 6))
        counts = np.ones(len(block)) if block.weights is None else block.weights
        vetoes, parts = self._vetoes(block), []
        for at, flat, families in self.families.in_parts(len(block)):
            weights = residuals(block, families, self.coefficients[flat])
            for own, f in zip(weights, range(len(self.families))[at], strict=True):
                for rows in vetoes.get(f, ()):
                    own[rows] = np.maximum(own[rows], np.inf)  # A gap stays a gap.
            _weigh(
                weights, counts, bounds, gates.reach[at], gates.limit[at], gates.core[at], sums[at]
            )
            parts.append(Moments.of(block, families, weights))
        by_file = FileRejections(files[bounds[:-1]], sums[:, :, ROWS], sums[:, :, REJECTED])
        return Reweighted(Moments.join(self.families, parts), sums.sum(axis=1), by_file)

    def _vetoes(self, block: Block) -> dict[int, list[Ints]]:
        """By family, rows that are rejected whatever their residual."""
        families, gates = self.families, self.gates
        vetoes = defaultdict(list)

        def veto(members: Flags, rows: Ints) -> None:
            for f in families.owners[members].tolist():
                vetoes[f].append(rows)

        for column in np.flatnonzero(~np.isnan(gates.sentinels)).tolist():
            marked = block.values[column] == gates.sentinels[column]
            veto(families.columns == column, np.flatnonzero(marked))
        for f in np.flatnonzero(
            np.isin(families.children, families.columns[gates.doubted])
        ).tolist():
            members = gates.doubted & (families.columns == families.children[f])
            veto(members, np.flatnonzero(self._misfits(block, f) > gates.core[f]))
        for column, rows in self._gross_faults(block):
            veto(families.columns == column, rows)
        return vetoes

    def _gross_faults(self, block: Block) -> Iterator[tuple[int, Ints]]:
        """By column, the rows where it is far from its other values and from its own prediction.

        Should a child happen to fit such a parent, that one row would outweigh all the others.
        """
        families, lows, highs = self.families, *self.gates.bounds
        beyond = _any_beyond(block.values, lows, highs)
        for f in np.flatnonzero(beyond[families.children]).tolist():
            column = families.children[f]
            own = block.values[column]
            rows = np.flatnonzero((own < lows[column]) | (own > highs[column]))
            yield column, rows[~(self._misfits(block, f)[rows] < self.gates.limit[f])]

    def _misfits(self, block: Block, f: int) -> Floats:
        """The sizes of one family's residuals."""
        span = self.families.span(f)
        family = Families.of([self.families.columns[span]])
        return np.abs(residuals(block, family, self.coefficients[span])[0])


def bisquare_weights(errors: Floats, reach: Floats) -> Floats:
    """The weights of residuals, given as families by rows; 0 for NaN."""
    weights, bounds = errors.copy(), np.array([0, errors.shape[1]])
    sums = np.zeros((len(errors), 1, 6))
    _weigh(weights, np.ones(errors.shape[1]), bounds, reach, reach, reach, sums)
    return weights


@kernel
def _any_beyond(values: Floats, lows: Floats, highs: Floats) -> Flags:
    found = np.empty(len(values), np.bool_)
    for column in range(len(values)):
        own, low, high, count = values[column], lows[column], highs[column], 0
        for r in range(len(own)):
            count += (own[r] < low) | (own[r] > high)
        found[column] = count > 0
    return found


@kernel
def _weigh(
    errors: Floats,
    counts: Floats,
    bounds: Ints,
    reach: Floats,
    limit: Floats,
    core: Floats,
    sums: Floats,
) -> None:
    """Turn residuals into weights in place, and fill the sums of each run of rows."""
    for f in range(len(errors)):
        inverse, outer, inner = 1.0 / reach[f], limit[f], core[f]
        for run in range(len(bounds) - 1):
            own, times = errors[f, bounds[run] : bounds[run + 1]], counts[bounds[run] :]
            rows = rejected = psi_squares = psi_slopes = core_rows = core_squares = 0.0
            for r in range(len(own)):
                size, count = abs(own[r]), times[r]
                kept = size < outer
                rows += count if size == size else 0.0
                rejected += count if size >= outer else 0.0
                size, count = (size, count) if kept else (0.0, 0.0)
                root = 1.0 - (size * inverse) ** 2
                own[r] = count * root * root
                psi_squares += count * (root * root * size) ** 2
                psi_slopes += count * root * (5.0 * root - 4.0)
                count = count if size < inner else 0.0
                core_rows += count
                core_squares += count * size * size
            out = sums[f, run]
            out[ROWS], out[REJECTED], out[PSI_SQUARES] = rows, rejected, psi_squares
            out[PSI_SLOPES], out[CORE_ROWS], out[CORE_SQUARES] = psi_slopes, core_rows, core_squares


@kernel
def solve_scales(errors: Floats, ranks: Ints, reach: Floats) -> None:
    """Move each reach to where the mean bisquare loss is 1/2, so that half the rows may be bad."""
    for f in range(len(errors)):
        own = errors[f]
        for _ in range(30):
            inverse, loss, rows = 1.0 / reach[f], 0.0, 0.0
            for r in range(len(own)):
                ratio = (own[r] * inverse) ** 2
                root = 1.0 - (ratio if ratio < 1.0 else 1.0)
                loss += 1.0 - root * root * root if ratio == ratio else 0.0
                rows += 1.0 if ratio == ratio else 0.0
            change = loss / (0.5 * max(rows - ranks[f], 1.0))
            reach[f] *= change if change > 0.5 else 0.5
            if abs(change - 1.0) < 1e-5:
                break
