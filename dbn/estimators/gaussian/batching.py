"""What the four batch methods share: the first pass, the choice to mix, and the median."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dbn.errors import InputError
from dbn.estimators.gaussian.median import exact_medians
from dbn.estimators.gaussian.regressions import Estimate, Regressions
from dbn.model.network import Finding
from dbn.stats.arrays import Flags, Floats, Ints
from dbn.stats.batches import Batches
from dbn.stats.block import Block
from dbn.stats.clustering import ClusteringPass
from dbn.stats.families import Families
from dbn.stats.moments import Moments, MomentsPass
from dbn.stats.passes import Bundle, Estimator, Keyed, Pass, ask
from dbn.stats.regression import Solutions, solve
from dbn.stats.sample import Sample

SPARE_ROWS = 20
"""By default a least-squares batch has this many more rows than coefficients."""

MAX_BATCH_CELLS = 2**25
_MIXED_BLOCK_CELLS = 2**22
_BATCHES_IN_A_BLOCK = 4
_MOST_STRANDED = 0.01


@dataclass(frozen=True, eq=False)
class Survey:
    """What the first pass says about how batches must be drawn."""

    moments: Moments
    solutions: Solutions
    sample: Sample
    batches: Batches
    """Without the redundant parents, which would make every batch singular."""
    mixed_blocks: int

    @property
    def kept(self) -> Flags:
        """Which of the task's coefficients the batches solve for."""
        return ~self.solutions.redundant


def plan_batches(task: Regressions, families: Families, spare_rows: int) -> Batches:
    settings = task.settings
    sizes = np.maximum(families.widths - (not settings.intercept), 1) + spare_rows
    if settings.batch_size is not None:
        if settings.batch_size < (least := sizes.max() - spare_rows):
            raise InputError(
                f"--batch-size {settings.batch_size} is too small for node "
                f"{task.names[int(sizes.argmax())]!r}, which has {least} coefficients. Raise it."
            )
        if settings.batch_size > (most := MAX_BATCH_CELLS // len(task.layout.position)):
            raise InputError(
                f"--batch-size {settings.batch_size:,} does not fit in a task's memory; the limit "
                f"for this graph is {most:,}. Lower it, or use --method ls."
            )
        sizes = np.full(len(families), settings.batch_size)
    return Batches(families, sizes, settings.intercept, settings.overlap, settings.seed)


def survey_passes(task: Regressions, spare_rows: int) -> dict[str, Pass]:
    largest = int(plan_batches(task, task.families, spare_rows).sizes.max())
    return {
        "moments": MomentsPass(task.families),
        "sample": task.sample_pass,
        "clustering": ClusteringPass(_BATCHES_IN_A_BLOCK * largest, task.settings.seed),
    }


def read_survey(task: Regressions, spare_rows: int, found: Keyed) -> Survey:
    families, sample, clustering = task.families, found["sample"], found["clustering"]
    solutions = solve(found["moments"], task.settings.intercept)
    members = zip(
        families.split(families.columns), families.split(solutions.redundant), strict=True
    )
    # A family's coefficients start with the intercept, and its columns end with the child.
    reduced = Families.of(columns[~np.roll(redundant, -1)] for columns, redundant in members)
    batches, mixed_blocks = plan_batches(task, reduced, spare_rows), 0
    stranded = clustering.stranded_rows > _MOST_STRANDED * sample.population
    if (
        clustering.blocks > 1
        and not sample.holds_everything
        and (stranded or clustering.blocks_differ())
    ):
        least = _BATCHES_IN_A_BLOCK * int(batches.sizes.max())
        rows = max(_MIXED_BLOCK_CELLS // len(task.layout.position), least)
        mixed_blocks = math.ceil(sample.population / rows)
    return Survey(found["moments"], solutions, sample, batches, mixed_blocks)


@dataclass(frozen=True, eq=False)
class BatchSolutions:
    """Streams of batch solutions, one for each coefficient, in a basis of each family's own."""

    batches: Batches
    bases: Sequence[Floats]
    mixed_blocks: int

    def values(self, block: Block) -> Iterator[Floats]:
        return self.batches.solutions(block, self.bases)


def median_of_batches(
    task: Regressions, spare_rows: int, choose_bases: Callable[[Survey], Sequence[Floats]]
) -> Estimator[Estimate]:
    """The coordinate-wise median of the batch solutions, taken in the given bases."""
    found = yield from ask(Bundle(survey_passes(task, spare_rows)))
    survey = read_survey(task, spare_rows, found)
    batches = survey.batches
    # A basis fails only where there are too few rows or the values overflow, which `fit` reports.
    bases = [
        basis if np.isfinite(basis).all() and basis.diagonal().all() else np.eye(len(basis))
        for basis in choose_bases(survey)
    ]
    correlated = np.repeat(batches.sizes, batches.families.widths) if batches.overlap else 1
    streams = BatchSolutions(batches, bases, survey.mixed_blocks)
    medians = yield from exact_medians(streams, survey.sample, correlated)
    middles = batches.families.split(medians.values)
    coefficients = np.concatenate(
        [np.linalg.solve(*pair) for pair in zip(bases, middles, strict=True)]
    )
    firsts = batches.families.starts[:-1]
    return conclude(task, survey, coefficients, medians.counts[firsts], medians.skipped[firsts])


def conclude(
    task: Regressions, survey: Survey, coefficients: Floats, solved: Ints, singular: Ints
) -> Estimate:
    """Put the redundant parents back, at 0, and report on the batches."""
    full, findings = np.zeros(len(task.families.columns)), []
    full[survey.kept] = coefficients
    for f in np.flatnonzero((solved <= singular) & task.fittable(survey.moments)).tolist():
        if not solved[f] + singular[f]:
            raise InputError(
                f"Node {task.names[f]!r} has too few complete rows for batches of "
                f"{survey.batches.sizes[f]:,}: {survey.moments.weights[f]:,.0f} in all. "
                "Lower --batch-size, or use --method ls."
            )
        message = (
            f"Tied values made {singular[f]:,} of {solved[f] + singular[f]:,} batches singular"
        )
        if not solved[f]:
            span = task.families.span(f)
            full[span] = survey.solutions.coefficients[span]
        outcome = "they were skipped" if solved[f] else "this is the least-squares fit instead"
        message += f", so {outcome}. --method robust uses every row."
        findings.append(Finding("singular_batches", task.names[f], message))
    if survey.mixed_blocks:
        message = (
            "The files differ from one another, or are small beside a batch, so their rows were "
            "mixed before batching. `ls` and `robust` need no mixing."
        )
        findings.append(Finding("mixed", None, message))
    details = {
        f: {"batches": int(solved[f]), "singular_batches": int(singular[f])}
        for f in range(len(solved))
    }
    estimate = Estimate(survey.moments, survey.solutions, full, survey.sample)
    return replace(estimate, details=details, findings=findings)
