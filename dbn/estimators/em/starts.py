"""Where EM begins. Equal starts never break symmetry, so hidden nodes get several seeded ones."""

import logging
import warnings
from dataclasses import replace

import numpy as np

from dbn.estimators.em.climb import Ascent, climb
from dbn.estimators.em.findings import collapsed_cases
from dbn.estimators.em.gathering import without_repeats
from dbn.estimators.em.setting import Setting
from dbn.estimators.em.steps import Steps, maximize
from dbn.estimators.em.survey import Survey, survey
from dbn.inference.parameters import Parameters, chain
from dbn.model.noisy_or import NoisyOr
from dbn.stats.arrays import Floats
from dbn.stats.block import Block
from dbn.stats.moments import Moments
from dbn.stats.passes import run_on
from dbn.stats.regression import solve

logger = logging.getLogger(__name__)

STARTS = 12
_ROUNDS = ((12, 4), (45, 2), (150, 1))
"""The steps that each start is given, and how many of the best go on."""
_SEARCH_TOLERANCE = 0.01


def first_guess(setting: Setting, seen: Survey, smoothing: float | None = None) -> Parameters:
    """The fit of each family's complete rows; with too few, the node ignores its parents."""
    structure, blank = setting.structure, Parameters.empty(setting.structure)
    sizes = structure.distribution_sizes
    blank.probabilities[:] = 1 / np.repeat(sizes, sizes)
    for name, node in seen.noisy_ors.nodes.items():
        assert isinstance(node, NoisyOr)
        blank.probabilities[structure.span(name, "cell")] = chain(node.leak, node.strengths)
    blank.equations[setting.term_ends] = 1
    blank.variances[:] = setting.scales[setting.case_nodes] ** 2
    if setting.intercept:
        blank.equations[setting.term_starts] = -setting.centres[setting.case_nodes]
    else:
        blank.variances[:] += setting.centres[setting.case_nodes] ** 2
    counts = seen.counts + setting.table_cells / 2
    guess = maximize(setting, counts, _trusted(setting, seen.moments), blank)
    return _smoothed(setting, guess, smoothing or 1 / (1_000 + seen.rows.max()))


def _trusted(setting: Setting, moments: Moments) -> Moments:
    """A fit to barely enough rows has far too little noise, from which EM is slow to recover."""
    if not len(moments.weights):
        return moments
    widths, exact = moments.families.widths, solve(moments, setting.intercept).squares == 0
    enough = moments.weights > np.where(exact, widths + 1, 2 * widths + 1)
    return replace(moments, weights=moments.weights * enough)


def _smoothed(setting: Setting, parameters: Parameters, share: float) -> Parameters:
    """Moved a little towards uniform, since EM never revives a probability of 0."""
    structure, cells = setting.structure, parameters.probabilities.copy()
    for name in (*setting.problem.names("table"), *setting.chained):
        own, spec = cells[structure.span(name, "cell")], setting.problem.graph.nodes[name]
        even = chain(0.5, np.full(len(spec.parents), 0.5)) if name in setting.chained else None
        own += share * ((1 / len(spec.states or ()) if even is None else even) - own)
    return replace(parameters, probabilities=cells)


def best_start(setting: Setting, sample: Block, guess: Parameters) -> Parameters:
    """`guess`, with the families of hidden nodes taken from the best of several short runs."""
    rows = without_repeats(sample)
    em = Steps(setting, run_on(rows, survey(setting.problem, setting.structure)))
    run_on(rows, em.evaluate(guess))  # A network past the limit is refused before any more work.
    logger.info("Trying %d starts for the hidden nodes on %s rows", STARTS, f"{len(sample):,}")
    starts = []
    for number in range(STARTS):
        rng = np.random.default_rng([setting.problem.settings.seed, number])
        filled = _invent_hidden(setting, sample, rng, uneven=number % 2 == 1)
        seen = run_on(filled, survey(setting.problem, setting.structure))
        starts.append(first_guess(setting, seen, smoothing=0.2))

    def merit(ascent: Ascent) -> tuple[int, float]:
        # A class that shrinks onto a few rows has a likelihood as high as it is meaningless.
        return -int(collapsed_cases(setting, ascent.point).sum()), ascent.point.objective

    for steps, kept in _ROUNDS:
        ascents = [run_on(rows, climb(em, start, _SEARCH_TOLERANCE, steps)) for start in starts]
        starts = [each.point.parameters for each in sorted(ascents, key=merit, reverse=True)[:kept]]

    best, structure = _smoothed(setting, starts[0], 1e-3), setting.structure
    for name in setting.problem.graph.nodes.keys() - setting.blind:
        for field, ours, theirs in zip(
            ("cell", "equation", "case"), vars(best).values(), vars(guess).values(), strict=True
        ):
            ours[structure.span(name, field)] = theirs[structure.span(name, field)]
    return best


def _invent_hidden(setting: Setting, rows: Block, rng: np.random.Generator, uneven: bool) -> Block:
    """Give each hidden node values that follow its children: clusters, or a leading component."""
    from scipy.cluster.vq import kmeans2

    block = replace(rows, values=rows.values.copy(), codes=rows.codes.copy())
    for name in reversed(setting.structure.names):
        if name not in setting.latent:
            continue
        states, at = setting.problem.graph.nodes[name].states, block.layout.position[name]
        features = _features(setting, block, name, rng, uneven)
        if states is None:
            component = rng.standard_normal(len(block))
            for _ in range(1 if uneven else 5):
                component = features @ (component @ features)
                component /= np.sqrt(np.mean(component**2))
            block.values[at] = 0.9 * component + 0.45 * rng.standard_normal(len(block))
            continue
        with warnings.catch_warnings(action="ignore"):  # EM can fill a cluster that is left empty.
            classes = min(len(states), len(block))
            _, labels = kmeans2(features, classes, 1 if uneven else 5, minit="++", seed=rng)
        # Under a noisy-OR the order matters: the last state must be the one that activates.
        activity = np.bincount(labels, features.sum(axis=1), classes)
        block.codes[at] = np.argsort(np.argsort(activity))[labels]
    return block


def _features(
    setting: Setting, block: Block, name: str, rng: np.random.Generator, uneven: bool
) -> Floats:
    """A node's children as centred columns by rows, with a little noise to part equal rows."""
    nodes = setting.problem.graph.nodes
    columns = [np.zeros((1, len(block)))]
    for child in setting.children[name]:
        at, states = block.layout.position[child], nodes[child].states
        if states is None:
            number = setting.structure.number[child]
            own = (block.values[at : at + 1] - setting.centres[number]) / setting.scales[number]
        else:
            codes = block.codes[at]
            own = 2.0 * (codes == np.arange(len(states) == 2, min(len(states), 16))[:, None])
            own = (own - own.sum(axis=1, keepdims=True) / max(np.sum(codes >= 0), 1)) * (codes >= 0)
        columns.append(np.nan_to_num(own) * (rng.exponential() if uneven else 1.0))
    features = np.concatenate(columns).T
    return features + 0.01 * rng.standard_normal(features.shape)
