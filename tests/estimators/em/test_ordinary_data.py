"""EM is the default wherever a value is missing, so everyday data must go through it well."""

import numpy as np
import pytest

import dbn
from dbn.errors import InputError
from dbn.model.graph import Graph, NodeSpec
from tests.estimators.em.data import (
    EDGES,
    factors,
    found,
    frame_of,
    mixture,
    regression,
    sampled,
    with_gaps,
)
from tests.reference import every_kind, reference_network

FRAME = regression()
GAPPED = with_gaps(FRAME, 0.1)


def test_data_without_gaps_takes_one_pass():
    record = dbn.fit(FRAME, EDGES).fit
    assert record["passes"] == 1
    assert "em" not in record


def test_a_few_gaps_take_two_passes_and_keep_the_standard_errors():
    frame = regression(50_000)
    whole = dbn.fit(frame, EDGES).nodes["y"]
    model = dbn.fit(with_gaps(frame, 0.001), EDGES)
    node = model.nodes["y"]
    assert (model.fit["passes"], model.findings) == (2, ())
    assert node.coefficients == pytest.approx(whole.coefficients, abs=1e-3)
    assert node.standard_errors == pytest.approx(whole.standard_errors, rel=0.01)


def test_gaps_in_a_leaf_alone_give_the_fit_of_the_complete_rows():
    frame = FRAME.assign(y=GAPPED.y)
    ours, skipped = (dbn.fit(frame, EDGES, missing=how).nodes["y"] for how in ("em", "skip"))
    assert ours.coefficients == pytest.approx(skipped.coefficients, rel=1e-10)
    assert (ours.variance, ours.rows) == pytest.approx((skipped.variance, skipped.rows))


@pytest.mark.parametrize("name", ["alarm", "ecoli70", "sangiovese"])
def test_published_networks_come_out_closer_than_by_skipping(shared_data, name):
    truth = reference_network(shared_data, name)
    frame = sampled(truth, 2_000, 0.25)
    ours, skipped = (dbn.fit(frame, truth, missing=how) for how in ("em", "skip"))
    assert ours.fit["em"]["converged"]
    assert dbn.compare(truth, ours).kl < 0.9 * dbn.compare(truth, skipped).kl


def test_the_units_of_the_columns_change_nothing_else():
    plain = dbn.fit(GAPPED, EDGES)
    scaled = dbn.fit(GAPPED.assign(a=GAPPED.a * 1e-9, b=GAPPED.b * 1e9 + 1e15), EDGES)
    expected = plain.nodes["y"].coefficients * [1e9, 1e-9]
    assert scaled.nodes["y"].coefficients == pytest.approx(expected, rel=1e-6, abs=0)
    assert scaled.fit["em"]["steps"] == plain.fit["em"]["steps"]


def test_an_exact_sum_stays_exact_and_its_redundant_term_gets_zero():
    frame = with_gaps(FRAME.assign(total=FRAME.a + FRAME.b, flat=7.3), 0.1)
    edges = [*EDGES, ("total", "y"), ("flat", "y"), ("a", "total"), ("b", "total")]
    model = dbn.fit(frame, edges)
    assert sorted(found(model, "exact")) == ["flat", "total"]
    assert model.nodes["total"].coefficients == pytest.approx([1, 1])
    assert found(model, "collinear") == ["y"]
    assert model.nodes["y"].coefficients[:2] == pytest.approx([2, -1], abs=0.06)
    assert model.nodes["y"].coefficients[2:].tolist() == [0, 0]


def test_a_flag_that_varies_only_where_another_parent_is_missing_keeps_its_effect():
    flag = GAPPED.b.isna() * 1.0
    frame = FRAME.assign(b=GAPPED.b, flag=flag, y=FRAME.y + 5 * flag)
    model = dbn.fit(frame, [*EDGES, ("flag", "y")])
    assert model.nodes["y"].coefficients[2] == pytest.approx(5, abs=0.3)


def test_no_intercept_is_kept():
    node = dbn.fit(GAPPED.assign(a=GAPPED.a - 100, y=GAPPED.y - 200), EDGES, no_intercept=True)
    assert node.nodes["y"].intercept == 0
    assert node.nodes["y"].coefficients == pytest.approx([2, -1], abs=0.06)


def test_a_wide_node_with_few_complete_rows_does_not_lose_its_noise():
    rng = np.random.default_rng(0)
    frame = frame_of(rng.normal(size=(300, 60)))
    edges = [(name, "y") for name in frame]
    frame["y"] = frame.sum(axis=1) + rng.normal(size=300)
    model = dbn.fit(with_gaps(frame, 0.04), edges)
    assert [finding.kind for finding in model.findings] == ["few_complete_rows"]
    assert 0.4 < model.nodes["y"].variance < 2
    assert model.nodes["y"].coefficients == pytest.approx(np.ones(60), abs=0.5)


def test_a_tiny_mixed_table_converges_with_no_variance_of_zero(shared_data):
    truth = reference_network(shared_data, "sangiovese")
    model = dbn.fit(sampled(truth, 40, 0.2), truth)
    assert model.fit["em"]["converged"]
    assert not found(model, "exact")


def test_too_few_rows_are_refused_as_without_gaps():
    with pytest.raises(InputError, match="'y' has too few rows"):
        dbn.fit(FRAME[:3].assign(a=[1, np.nan, 2]), EDGES)


def test_values_that_overflow_are_refused():
    frame = sampled(every_kind(), 200, 0.1)
    name = next(n for n, node in every_kind().nodes.items() if node.kind == "conditional_gaussian")
    with pytest.raises(InputError, match="overflow"), np.errstate(all="ignore"):
        dbn.fit(frame.assign(**{name: frame[name] * 1e200}), every_kind())


def test_outliers_are_still_reported():
    frame = GAPPED.copy()
    frame.loc[:20, "y"] = 1e6
    assert found(dbn.fit(frame, EDGES), "outliers") == ["y"]


@pytest.mark.parametrize("empty", [np.nan, None])
@pytest.mark.parametrize("name", ["b", "y"])
def test_an_empty_column_is_named_and_spoils_no_other(name, empty):
    model = dbn.fit(FRAME.assign(**{name: empty}), EDGES)
    assert found(model, "empty_column") == found(model, "unidentified") == [name]
    assert model.nodes["a"].intercept == pytest.approx(FRAME.a.mean())


def test_a_parent_that_is_never_seen_with_its_child_is_named():
    frame = FRAME.assign(a=FRAME.a[:1_000], y=FRAME.y[1_000:])
    assert found(dbn.fit(frame, EDGES), "unidentified") == ["y"]


def test_a_class_that_shrinks_onto_one_value_is_called_collapsed():
    frame = frame_of(np.random.default_rng(0).normal(size=(400, 1)))
    frame[:200] = 0.0
    assert found(dbn.fit(frame, mixture(frame, 2)), "collapsed") == ["x0"]


def test_classes_that_fit_only_noise_are_called_unidentified():
    frame = frame_of(np.random.default_rng(0).normal(size=(300, 2)))
    assert found(dbn.fit(frame, mixture(frame, 2)), "unidentified") == ["class"]


@pytest.mark.parametrize(("children", "identified"), [(2, False), (3, True)])
@pytest.mark.parametrize("discrete", [False, True])
def test_a_hidden_node_needs_three_children(children, identified, discrete):
    rng = np.random.default_rng(0)
    frame = frame_of(rng.normal(size=(1_000, children)) + 2 * rng.normal(size=(1_000, 1)))
    model = (
        dbn.fit(frame > 0, mixture(frame, 2, False)) if discrete else dbn.fit(frame, factors(frame))
    )
    assert len(found(model, "unidentified")) == (not identified)


def test_a_run_that_is_cut_short_says_so(monkeypatch):
    monkeypatch.setattr("dbn.estimators.em.fit.MAX_STEPS", 3)
    model = dbn.fit(with_gaps(FRAME, 0.5), EDGES)
    assert model.to_dict()["fit"]["em"]["converged"] is False
    assert "had not converged after 3 steps" in " ".join(repr(model).split())


def test_a_tangle_is_refused_with_its_nodes_and_the_way_out():
    coins = [f"h{at:02}" for at in range(30)]
    pairs = {f"{a}{b}": NodeSpec((a, b)) for a in coins for b in coins if a < b}
    graph = Graph(dict.fromkeys(coins, NodeSpec()) | pairs)
    frame = frame_of(np.random.default_rng(0).random((50, len(graph.nodes))))
    frame = frame.set_axis(list(graph.nodes), axis=1).gt(0.5).astype("boolean")
    frame.loc[0, coins] = None
    with pytest.raises(InputError, match=r"'h00', 'h01'.*--missing skip"):
        dbn.fit(frame, graph)
    assert dbn.fit(frame, graph, missing="skip").nodes["h00"].rows == 49
