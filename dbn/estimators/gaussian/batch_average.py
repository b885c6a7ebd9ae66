"""`batch-avg`: the mean of least squares on small batches."""

from dataclasses import dataclass

import numpy as np

from dbn.estimators.gaussian import batching
from dbn.estimators.gaussian.regressions import Estimate, Regressions
from dbn.stats.arrays import Floats, Ints
from dbn.stats.batches import Batches
from dbn.stats.block import Block
from dbn.stats.passes import Bundle, Estimator, Pass, ask


@dataclass(frozen=True, eq=False)
class BatchSums:
    coefficients: Floats
    solved: Ints
    singular: Ints

    def merge(self, other: "BatchSums") -> "BatchSums":
        return BatchSums(
            self.coefficients + other.coefficients,
            self.solved + other.solved,
            self.singular + other.singular,
        )


@dataclass(frozen=True)
class BatchSumsPass(Pass[BatchSums]):
    batches: Batches
    blocks: int = 0

    def summarize(self, block: Block) -> BatchSums:
        sums, counts = [], []
        for solutions in self.batches.solutions(block):
            solved = ~np.isnan(solutions[0])
            sums.append((solutions if solved.all() else solutions[:, solved]).sum(axis=1))
            counts.append((solved.sum(), (~solved).sum()))
        return BatchSums(np.concatenate(sums), *np.array(counts).T)

    @property
    def mixed_blocks(self) -> int:
        return self.blocks


def batch_average(task: Regressions) -> Estimator[Estimate]:
    """The batches ride along with the survey, and are drawn again only if it faults them."""
    hopeful = batching.plan_batches(task, task.families, batching.SPARE_ROWS)
    passes = batching.survey_passes(task, batching.SPARE_ROWS) | {"sums": BatchSumsPass(hopeful)}
    found = yield from ask(Bundle(passes))
    survey, sums = batching.read_survey(task, batching.SPARE_ROWS, found), found["sums"]
    again = BatchSumsPass(survey.batches, survey.mixed_blocks)
    if survey.sample.holds_everything:
        sums = again.summarize(survey.sample.block)
    elif survey.mixed_blocks or not survey.kept.all():
        sums = yield from ask(again)
    means = sums.coefficients / np.repeat(
        np.maximum(sums.solved, 1), survey.batches.families.widths
    )
    return batching.conclude(task, survey, means, sums.solved, sums.singular)
