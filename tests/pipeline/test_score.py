"""`score` and `predict` on files, against bnlearn and closed forms."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import dbn
from dbn.errors import InputError
from tests.reference import gaussian_chain
from tests.support import write_shards

REAL = (
    *("sachs_observational", "sachs_pooled", "sachs_discrete", "light_tunnel", "marks"),
    *("coronary", "lizards", "gaussian_test", "clgaussian_test", "learning_test"),
    *("hbk", "starsCYG", "wood", "stackloss"),
)
CHAIN = gaussian_chain("abc")
"""a = 1 + noise, b = 1 + 2 a + noise, c = 1 + 2 b + noise; each noise has variance 1/2."""


@pytest.mark.parametrize("name", REAL)
def test_the_score_equals_bnlearn(shared_data, tmp_path, name):
    folder = shared_data / "real" / name
    frame = pd.read_parquet(folder / "data.parquet")
    expected = json.loads((folder / "expected.json").read_text())
    numbers = [n for n, node in expected["nodes"].items() if node["type"] != "discrete"]
    model = dbn.fit(frame, folder / "dag.csv", prior="none", continuous=numbers, discrete="*")
    score = dbn.score(write_shards(frame, tmp_path, 3), model)
    assert score.log_likelihood == pytest.approx(expected["loglik"], rel=1e-9)
    assert score.nodes == pytest.approx(
        {n: e["loglik"] for n, e in expected["nodes"].items()}, 1e-9
    )


@pytest.fixture
def frame():
    return dbn.simulate(CHAIN, 2_000).assign(key=lambda rows: [f"row {at}" for at in rows.index])


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_a_columns_unit_shifts_the_score_by_its_logarithm(frame, scale):
    frame.loc[::5, "b"] = frame.loc[::7, "a"] = np.nan
    scaled = frame.assign(b=frame["b"] * scale)
    plain, other = (dbn.score(f, dbn.fit(f, CHAIN)).log_likelihood for f in (frame, scaled))
    assert other == pytest.approx(plain - frame["b"].count() * np.log(scale), abs=1e-4)


def test_each_row_gets_its_score_and_its_most_surprising_node(frame, tmp_path, cli, cluster):
    frame.loc[7, "c"] += 30
    frame.loc[8, "b"] = np.nan
    data, out = write_shards(frame, tmp_path / "data", 3), tmp_path / "scores"
    (tmp_path / "model.json").write_text(json.dumps(CHAIN.to_dict()))
    where = ("--scheduler", cluster.scheduler.address)
    result = cli(
        "score", data, "--model", tmp_path, "--out", out, "--keep", "key", "--json", *where
    )

    rows = pd.read_parquet(out)
    a, b, c = (frame[name] for name in "abc")
    expected = norm.logpdf([a - 1, b - 1 - 2 * a, c - 1 - 2 * b], scale=0.5**0.5).sum(axis=0)
    expected[8] = norm.logpdf(a[8], 1, 0.5**0.5) + norm.logpdf(c[8], 3 + 4 * a[8], 2.5**0.5)
    assert rows["key"].tolist() == frame["key"].tolist()
    np.testing.assert_allclose(rows["log_likelihood"], expected)
    assert (rows["surprise"].idxmax(), rows["most_surprising_node"][7]) == (7, "c")
    assert json.loads(result.stdout)["log_likelihood"] == pytest.approx(expected.sum())
    assert (out / "_SUCCESS").exists()


def test_a_target_is_predicted_from_its_parent_and_its_child(frame, tmp_path):
    data = write_shards(frame.drop(columns="b"), tmp_path / "data", 3)
    dbn.predict(data, CHAIN, tmp_path / "out", target="b", keep="key")
    rows = pd.read_parquet(tmp_path / "out")
    assert rows.columns.tolist() == ["key", "b", "b_variance"]
    np.testing.assert_allclose(rows["b"], (1 + 2 * frame["a"] + 2 * (frame["c"] - 1)) / 5)
    np.testing.assert_allclose(rows["b_variance"], 0.1)


def test_gaps_are_filled_and_observed_values_are_kept(frame):
    frame.loc[3, "c"] = np.nan
    filled = dbn.predict(frame[::-1], CHAIN).sort_index()
    assert filled["c"].tolist() == pytest.approx(frame["c"].fillna(1 + 2 * frame["b"]).tolist())
    assert filled["c_variance"].tolist() == pytest.approx(0.5 * frame["c"].isna())


def test_an_unseen_state_is_counted_and_treated_as_missing():
    seen = pd.DataFrame({"sky": ["sun"] * 3 + ["rain"], "wet": [False, False, True, True]})
    model = dbn.fit(seen, "[sky][wet|sky]", prior="none")
    new = pd.DataFrame({"sky": ["snow"], "wet": [True]})
    score, filled = dbn.score(new, model), dbn.predict(new, model)
    assert score.unseen == filled.attrs["unseen"] == {"sky": 1}
    assert score.log_likelihood == pytest.approx(np.log(0.5))
    assert filled["sky_probability_rain"].tolist() == pytest.approx([0.5])


@pytest.mark.parametrize("command", [dbn.score, dbn.predict])
def test_output_that_failed_is_not_marked_complete(frame, tmp_path, command):
    data = write_shards(frame, tmp_path / "data", 3)
    (data / "part-0002.parquet").write_bytes(b"PAR1 and no more")
    with pytest.raises(InputError, match="part-0002"):
        command(data, CHAIN, tmp_path / "out")
    assert not (tmp_path / "out" / "_SUCCESS").exists()
