"""Noisy-OR nodes, against SciPy's optimum of the likelihood written out row by row."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.optimize import minimize

import dbn
from dbn.errors import InputError
from dbn.model.graph import Graph, NodeSpec
from dbn.stats import activations


def draw(seed, rows, leak, strengths, activity):
    random = np.random.default_rng(seed)
    causes = np.array([random.random(rows, np.float32) < activity for _ in strengths])
    off = np.full(rows, 1.0 - leak)
    for cause, strength in zip(causes, strengths, strict=True):
        off[cause] *= 1 - strength
    return causes, random.random(rows) >= off


def as_table(causes, on):
    return pa.table({f"p{at}": cause for at, cause in enumerate(causes)} | {"y": on})


def graph_of(parents, states=None):
    names = tuple(f"p{at}" for at in range(parents))
    nodes = {name: NodeSpec(states=states) for name in names}
    return Graph(nodes | {"y": NodeSpec(names, "noisy_or", states)})


def fit(causes, on, **options):
    return dbn.fit(as_table(causes, on), graph_of(len(causes)), **options)


def parameters(model):
    return np.array([model.nodes["y"].leak, *model.nodes["y"].strengths])


def loss(chances, causes, on):
    """Minus the log-likelihood and its gradient, in the leak and strengths themselves."""
    active = np.vstack([np.ones(len(on)), causes])
    failure = np.maximum(1 - chances, 1e-300)
    off = np.exp(np.log(failure) @ active)
    pull = np.where(on, -off / np.maximum(1 - off, 1e-300), 1.0)
    return -np.log(np.where(on, 1 - off, off)).sum(), active @ pull / failure


def scipy_optimum(causes, on):
    count = 1 + len(causes)
    return minimize(
        loss,
        np.full(count, 0.5 / count),
        args=(causes, on),
        jac=True,
        method="L-BFGS-B",
        bounds=[(1e-12, 1 - 1e-12)] * count,
        options={"ftol": 1e-16, "gtol": 1e-9},
    )


@pytest.mark.parametrize("cap", [activations.MAX_PATTERNS, 64], ids=["at hand", "by passes"])
@pytest.mark.parametrize(
    ("leak", "strengths", "activity"),
    [
        (0.05, np.linspace(0.1, 0.9, 8), 0.3),
        (0.02, [0, 0, 1, 1, 0.3, 0.5, 0.7, 0.99], 0.3),
        (0.0, [0, 1, 0.2, 0.4, 0.6, 0.8, 0.5, 0.5], 0.3),
        (0.01, np.linspace(0, 1, 200), 0.01),
    ],
    ids=["inside", "at 0 and 1", "no leak", "200 parents"],
)
def test_matches_scipy(monkeypatch, leak, strengths, activity, cap):
    monkeypatch.setattr(activations, "MAX_PATTERNS", cap)
    causes, on = draw(0, 8_000, leak, strengths, activity)
    model, theirs = fit(causes, on), scipy_optimum(causes, on)
    assert (model.fit["passes"] == 1) == (cap > 64)
    assert loss(parameters(model), causes, on)[0] <= theirs.fun + 1e-6
    assert parameters(model) == pytest.approx(theirs.x, abs=1e-4)
    assert (model.nodes["y"].strengths[np.equal(strengths, 1)] == 1).all()
    assert not model.findings


@pytest.mark.parametrize("seed", range(25))
def test_no_small_or_odd_table_beats_it(seed):
    random = np.random.default_rng(seed)
    strengths = random.choice([0, 0.1, 0.6, 1], random.integers(1, 12))
    causes, on = draw(seed, random.choice([2, 15, 200]), random.choice([0, 0.3]), strengths, 0.25)
    ours = parameters(fit(causes, on))
    assert loss(ours, causes, on)[0] <= scipy_optimum(causes, on).fun + 1e-8


def test_fifty_parents_on_two_million_rows_take_at_most_ten_passes():
    strengths = np.random.default_rng(0).random(50)
    strengths[:5], strengths[5:7] = 0, 1
    model = fit(*draw(1, 2_000_000, 0.001, strengths, 0.08))
    assert 1 < model.fit["passes"] <= 10
    assert parameters(model) == pytest.approx([0.001, *strengths], abs=0.01)


def test_standard_errors_match_the_spread_of_fits():
    fits = [fit(*draw(seed, 3_000, 0.1, [0.3, 0.8], 0.4)) for seed in range(100)]
    spread = np.std([parameters(model) for model in fits], axis=0)
    assert fits[0].nodes["y"].standard_errors == pytest.approx(spread, rel=0.25)


@pytest.mark.parametrize("cap", [activations.MAX_PATTERNS, 8])
def test_weights_repeat_rows_and_incomplete_rows_are_skipped(monkeypatch, cap):
    monkeypatch.setattr(activations, "MAX_PATTERNS", cap)
    causes, on = draw(0, 600, 0.1, [0.2, 0.4, 0.6, 0.8, 0.5], 0.3)
    weights = np.arange(600) % 4
    gaps = np.arange(600) < 40
    data = as_table(causes, on).append_column("w", [weights])
    data = data.set_column(0, "p0", pa.array(causes[0], mask=gaps))
    kept = np.repeat(np.arange(600), weights * ~gaps)

    model = dbn.fit(data, graph_of(5), weights="w", missing="skip")

    assert parameters(model) == pytest.approx(parameters(fit(causes[:, kept], on[kept])), abs=1e-9)
    assert (model.nodes["y"].rows, model.nodes["y"].details) == (840, {"skipped_rows": 60})


@pytest.mark.parametrize(
    ("states", "declared"),
    [((0, 1), False), (("no", "yes"), False), (("Off", "On"), False), (("well", "ill"), True)],
)
def test_the_active_state_is_found_in_every_shard(tmp_path, states, declared):
    causes, on = draw(0, 500, 0.1, [0.3, 0.8], 0.4)
    order = np.argsort(~on)  # So that the first shard has only the active state, the last none.
    words = as_table(*(np.array(states)[flags[..., order].astype(int)] for flags in (causes, on)))
    for start in range(0, 500, 100):
        pq.write_table(words.slice(start, 100), tmp_path / f"{start}.parquet")
    model = dbn.fit(tmp_path, graph_of(2, states if declared else None))
    assert model.states == dict.fromkeys(["p0", "p1", "y"], states)
    assert parameters(model) == pytest.approx(parameters(fit(causes, on)), abs=1e-12)


@pytest.mark.parametrize(
    ("values", "states", "message"),
    [
        (["well", "ill"], None, "do not say which state is active. Declare them"),
        ([1, 2], None, "do not say which state is active"),
        (["no", "yes", "maybe"], None, "must have two states"),
        (["a", "b"], ("a", "b", "c"), "must have two states each"),
    ],
)
def test_unclear_states_are_refused(values, states, message):
    with pytest.raises(InputError, match=message):
        dbn.fit(pa.table({"p0": values, "y": values}), graph_of(1, states))


def test_bounded_moves_the_parameters_off_the_edges():
    causes, on = draw(0, 2_000, 0, [1, 0.5], 0.3)
    plain, bounded = fit(causes, on), fit(causes, on, prior="bounded:0.3")
    assert parameters(plain)[:2].tolist() == [0, 1]
    assert parameters(bounded) == pytest.approx([0.05**2, 1 / 1.1, parameters(plain)[2]])


def test_parents_that_the_data_cannot_judge_are_named():
    causes, on = draw(0, 2_000, 0.1, [0.4, 0.7], 0.3)
    model = fit(np.vstack([causes, causes[:1], np.zeros((1, 2_000), bool)]), on)
    found = {f.kind: f.details["parents"] for f in model.findings if f.node == "y"}
    assert found == {"collinear": ["p0", "p2"], "empty_cases": ["p3"]}
    first, second, twin, idle = model.nodes["y"].strengths
    expected = fit(causes, on).nodes["y"].strengths
    assert [1 - (1 - first) * (1 - twin), second, idle] == pytest.approx([*expected, 0])


def test_a_node_that_is_always_or_never_active():
    causes, _ = draw(0, 50, 0, [0.5], 0.5)
    always, never = fit(causes, np.ones(50, bool)), fit(causes, np.zeros(50, bool))
    assert (parameters(always).tolist(), parameters(never).tolist()) == ([1, 0], [0, 0])
    assert [finding.kind for finding in always.findings] == ["unidentified"]
