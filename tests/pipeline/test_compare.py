import json
import math

import numpy as np
import pytest

import dbn
from dbn.model.network import Network
from tests.model.networks import gaussian, table
from tests.reference import reference_network


@pytest.fixture
def saved(tmp_path):
    def save(name, **nodes):
        path = tmp_path / f"{name}.json"
        path.write_text(json.dumps(dbn.load(Network(nodes)).to_dict()))
        return path

    return save


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_the_threshold_sets_the_status_and_names_what_moved(cli, saved):
    p = saved("p", a=gaussian(), b=gaussian(), c=gaussian())
    q = saved("q", a=gaussian(intercept=0.4), b=gaussian(intercept=0.01), c=gaussian(intercept=0.5))
    assert cli("compare", p, q, "--max-kl", 0.21).exit_code == 0
    assert "Moved: 'c', 'a'." in cli("compare", p, q, "--max-kl", 0.2).stdout
    result = cli("compare", p, q, "--max-kl", 0.2, "--json")
    found = strict(result.stdout)
    assert (result.exit_code, found["moved"]) == (4, ["c", "a"])
    assert found["nodes"] == pytest.approx({"a": 0.08, "b": 0.00005, "c": 0.125})
    assert found["tv_bound"] == pytest.approx(math.sqrt(found["kl"] / 2))
    assert found == dbn.compare(p, q, max_kl=0.2)


def test_infinity_is_strict_json_and_past_any_threshold(cli, saved):
    p, q = saved("p", a=table([0.5, 0.5])), saved("q", a=table([1, 0]))
    result = cli("compare", p, q, "--max-kl", 1e300, "--json")
    assert (result.exit_code, float(strict(result.stdout)["kl"])) == (4, math.inf)


@pytest.mark.parametrize("threshold", ["nan", "-1"])
def test_a_threshold_that_means_nothing_is_refused(cli, saved, threshold):
    p = saved("p", a=gaussian())
    assert cli("compare", p, p, "--max-kl", threshold).exit_code == 2


@pytest.mark.parametrize("name", ["alarm", "hepar2", "sangiovese", "healthcare"])
def test_kl_falls_as_one_over_the_rows(shared_data, tmp_path, name):
    truth = reference_network(shared_data, name)

    def mean_kl(rows):
        found = []
        for seed in range(4):
            dbn.simulate(truth, rows, tmp_path, seed=seed, files=2)
            found.append(dbn.compare(truth, dbn.fit(tmp_path, truth)).kl)
        return np.mean(found)

    assert math.log(mean_kl(200_000) / mean_kl(20_000), 10) == pytest.approx(-1, abs=0.2)
