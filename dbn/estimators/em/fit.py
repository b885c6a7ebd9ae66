"""EM from end to end: survey the complete rows, choose a start, climb, and say what was found."""

import logging
from dataclasses import replace
from typing import Any

from dbn.estimators.em.climb import Ascent, climb
from dbn.estimators.em.findings import collapsed, never_observed, not_converged, scarce
from dbn.estimators.em.gathering import GatherPass, without_repeats
from dbn.estimators.em.identification import unidentified
from dbn.estimators.em.nodes import build_nodes
from dbn.estimators.em.setting import Setting
from dbn.estimators.em.starts import STARTS, best_start, first_guess
from dbn.estimators.em.steps import Steps
from dbn.estimators.em.survey import refuse_large_nodes, survey
from dbn.estimators.gaussian.fit import fit_regressions
from dbn.estimators.gaussian.regressions import Regressions
from dbn.estimators.problem import Fitted, Problem
from dbn.inference.structure import Structure
from dbn.stats.census import Census
from dbn.stats.passes import Estimator, ask, run_on, together
from dbn.stats.sample import SamplePass

logger = logging.getLogger(__name__)

MAX_STEPS = 1_000
MAX_PASSES = 200
"""The limit on steps where each must read the data."""

_DRIVER_CELLS = 2**22
_SAMPLE_CELLS = 2**18
_SAMPLE_ROWS = (256, 4_000)
_TOLERANCE = 1e-5
_TOLERANCE_A_ROW = 1e-8
_BASELINE_STEPS = 10


def fit_by_em(problem: Problem, census: Census) -> Estimator[Fitted]:
    """Every discrete node must have its states, in the graph and in the layout."""
    refuse_large_nodes(problem)
    structure = Structure.of(problem.graph)
    found = yield from together(_opening(problem, structure, census))
    setting = Setting(problem, structure, found["survey"], census.incomplete)

    em, guess = Steps(setting, setting.whole), first_guess(setting, setting.whole)
    tolerance = _TOLERANCE + _TOLERANCE_A_ROW * census.weight
    states = problem.layout.states
    sample, gathered = found["sample"].block.recode(states), found["gathered"].block
    start = best_start(setting, sample, guess) if setting.latent else guess
    most_steps = MAX_PASSES if gathered is None else MAX_STEPS
    climbs = {"fit": climb(em, start, tolerance, most_steps, logged=gathered is None)}
    if setting.latent and setting.blind.isdisjoint(setting.chained):
        # From a start that ignores the hidden nodes EM goes on ignoring them: a baseline.
        climbs["baseline"] = climb(em, guess, 0.1, _BASELINE_STEPS)
    if gathered is None:
        ascents = yield from together(climbs)
    else:
        logger.info("EM needs only %s rows, so it runs in memory", f"{len(gathered):,}")
        ascents = run_on(without_repeats(gathered.recode(states)), together(climbs))

    ascent, gain = ascents["fit"], None
    if "baseline" in ascents:
        gain = ascent.point.log_likelihood - ascents["baseline"].point.log_likelihood
    fitted = build_nodes(setting, ascent.point)
    findings = (
        *not_converged(ascent),
        *never_observed(setting),
        *scarce(setting),
        *collapsed(setting, ascent.point),
        *unidentified(setting, gain, census.weight, sample),
        *(f for f in found.get("plain", Fitted({})).findings if f.kind == "outliers"),
        *fitted.findings,
    )
    return replace(fitted, findings=findings, record={"em": _record(setting, ascent)})


def _opening(problem: Problem, structure: Structure, census: Census) -> dict[str, Estimator[Any]]:
    nodes, (fewest, most) = len(structure.names), _SAMPLE_ROWS
    sampled = max(fewest, min(most, _SAMPLE_CELLS // nodes))
    # The driver has one core, so it takes rows only if they are few, or a small share of all.
    gathered = min(_DRIVER_CELLS // nodes, max(20_000, census.rows // 20))
    opening: dict[str, Estimator[Any]] = {
        "sample": ask(SamplePass(sampled, problem.settings.seed)),
        "gathered": ask(GatherPass(gathered, complete_too=bool(problem.names("noisy_or")))),
        "survey": survey(problem, structure),
    }
    if gaussians := problem.names("gaussian"):  # For its check on outliers.
        opening["plain"] = fit_regressions(Regressions.of(problem, gaussians))
    return opening


def _record(setting: Setting, ascent: Ascent) -> dict[str, Any]:
    return {
        "converged": ascent.converged,
        "steps": ascent.steps,
        "starts": STARTS if setting.latent else 1,
        "incomplete": sorted(setting.incomplete),
        "log_likelihood": ascent.point.log_likelihood,
        "trace": list(ascent.trace),
    }
