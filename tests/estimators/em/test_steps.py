"""The objective of EM, on random networks of every kind."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from dbn.estimators.em.climb import climb
from dbn.estimators.em.gathering import GatherPass, without_repeats
from dbn.estimators.em.setting import Setting
from dbn.estimators.em.starts import first_guess
from dbn.estimators.em.steps import Steps
from dbn.estimators.em.survey import survey
from dbn.estimators.problem import Problem, Settings
from dbn.inference.engine import Engine
from dbn.inference.parameters import Parameters
from dbn.inference.structure import Structure
from dbn.stats.passes import run_on
from tests.inference.oracle import MIXES, block_of, random_network, random_rows


def prepared(mix, seed, rows=300, **settings):
    rng = np.random.default_rng(seed)
    network = random_network(mix, rng)
    weights = rng.integers(0, 4, rows) * 1.0 if seed % 2 else None
    block = block_of(network, random_rows(network, rows, 0.25, rng), weights)
    block = replace(block, layout=replace(block.layout, states=network.states))
    problem = Problem(network.graph, block.layout, Settings(**settings))
    structure = Structure.of(network.graph)
    seen = run_on(block, survey(problem, structure))
    return network, block, Steps(Setting(problem, structure, seen, block.incomplete), seen)


@pytest.mark.parametrize("mix", MIXES)
@pytest.mark.parametrize(("seed", "prior"), list(enumerate(["jeffreys", "none", "bdeu:5"])))
def test_no_plain_step_lowers_the_objective(mix, seed, prior):
    network, block, em = prepared(mix, seed, prior=prior)
    parameters, objectives = Parameters.of(em.setting.structure, network), []
    for _ in range(15):
        point = run_on(block, em.evaluate(parameters))
        scored = Engine(em.setting.structure, parameters, "").score(block)
        assert point.log_likelihood == pytest.approx(scored.node_logs.sum(), rel=1e-9)
        objectives.append(point.objective)
        parameters = point.successor
    assert np.diff(objectives).min() > -1e-8
    assert objectives[-1] > objectives[0] + 10


@pytest.mark.parametrize("mix", ["gaussian", "mixture"])
def test_the_climb_ends_where_the_likelihood_is_level(mix):
    _, block, em = prepared(mix, 1, rows=1_500)
    start = first_guess(em.setting, em.complete)
    ascent = run_on(block, climb(em, start, 1e-9, 500))

    def steepest(at):
        def likelihood(equations):
            equations = np.insert(equations, em.complete.moments.families.starts[1:], 1)
            engine = Engine(em.setting.structure, replace(at, equations=equations), "")
            return engine.score(block).node_logs.sum()

        free = np.delete(at.equations, em.setting.term_ends)
        return np.abs(approx_fprime(free, likelihood, 1e-7)).max()

    assert ascent.converged
    assert steepest(start) > 10
    assert steepest(ascent.point.parameters) < 0.01


def test_jumps_get_further_than_as_many_plain_steps():
    _, block, em = prepared("noisy_or", 0)
    parameters = first_guess(em.setting, em.complete)
    ascent = run_on(block, climb(em, parameters, 0, 30))
    for _ in range(30):
        plain = run_on(block, em.evaluate(parameters))
        parameters = plain.successor
    assert ascent.point.objective > plain.objective + 0.01
    assert (ascent.steps, ascent.converged) == (30, False)


@pytest.mark.parametrize("split", [1, 17, 99])
def test_a_split_of_the_rows_does_not_change_what_is_gathered(split):
    rng = np.random.default_rng(0)
    network = random_network("everything", rng)
    columns = random_rows(network, 100, 0.05, rng)
    block, gaps = block_of(network, columns), np.isnan(list(columns.values())).any(axis=0)

    def gather(cap):
        parts = map(block.take, np.split(np.arange(100), [split]))
        first, second = map(GatherPass(cap, complete_too=False).summarize, parts)
        return first.merge(second).block

    assert gather(gaps.sum()).ids.tolist() == np.flatnonzero(gaps).tolist()
    assert gather(gaps.sum() - 1) is None


def test_merging_repeated_rows_does_not_change_a_step():
    _, block, em = prepared("tables", 1, rows=2_000)
    merged, start = without_repeats(block), first_guess(em.setting, em.complete)
    assert len(merged) < len(block)
    ours, theirs = (run_on(rows, em.evaluate(start)) for rows in (merged, block))
    assert ours.objective == pytest.approx(theirs.objective)
    assert ours.counts == pytest.approx(theirs.counts)
