import json
import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dbn import InputError
from dbn.formats.fields import located
from dbn.formats.model_json import dumps, loads
from dbn.formats.reading import read_model
from dbn.model.gaussian import Gaussian
from dbn.model.network import Finding, Network
from tests.reference import DISCRETE, EVERY_KIND, GAUSSIAN, MIXED, every_kind, reference_network

REMOVE = object()


def document():
    return json.loads(EVERY_KIND.read_text())


def read(contents):
    with located("m.json"):
        return read_model(json.dumps(contents).encode(), ".json")


def test_a_version_1_model_opens():
    model = every_kind()
    assert model.hidden == {"worn"}
    assert model.nodes["shift"].probabilities[:, 0].tolist() == [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]
    assert model.nodes["shift"].case_rows.tolist() == [450, 125, 337.5, 50, 0, 37.5]
    np.testing.assert_equal(model.nodes["alarm"].standard_errors, [0.003, 0.04, np.nan])
    assert [case.intercept for case in model.nodes["heat"].cases] == [20, 18]
    assert model.nodes["power"].coefficients.tolist() == [2, -3]
    assert model.findings[0].details == {"count": 1}
    assert json.loads(dumps(model)) == document()


def test_states_keep_their_type_and_order():
    states = loads(dumps(every_kind()), "").states
    assert repr(states["worn"]) == "(False, True)"
    assert repr(states["shift"]) == "(2, 1)"
    assert states["season"] == ("winter", "NA", "summer")


@pytest.mark.parametrize("seed", range(5))
def test_cases_and_coefficients_are_matched_by_label(seed):
    def shuffled(items):
        return random.Random(seed).sample(list(items), len(items))

    contents = document()
    for node in contents["nodes"].values():
        for key in {"coefficients", "strengths"} & node.keys():
            node[key] = dict(shuffled(node[key].items()))
        if "cases" in node:
            node["cases"] = shuffled(node["cases"])
            for case in node["cases"]:
                case["given"] = dict(shuffled(case["given"].items()))
    assert dumps(read(contents)) == dumps(every_kind())


@given(st.text(), st.floats(allow_nan=False, allow_infinity=False))
def test_any_name_and_number_come_back_exactly(name, value):
    written = dumps(Network({name: Gaussian((), value, np.empty(0), abs(value))}))
    node = loads(written, "").nodes[name]
    assert (node.intercept, node.variance, node.rows) == (value, abs(value), None)


@pytest.mark.parametrize("name", GAUSSIAN + MIXED + DISCRETE)
def test_reference_networks_come_back_exactly(shared_data, name):
    written = dumps(reference_network(shared_data, name))
    assert dumps(loads(written, "")) == written


def test_the_json_is_strict_whatever_the_details_hold():
    details = {"gap": np.float32("nan"), "far": np.inf, "count": np.int64(3), "all": np.ones(1)}
    model = replace(every_kind(), findings=(Finding("gaps", None, "", details),))
    written = json.loads(dumps(model), parse_constant=pytest.fail)
    assert written["findings"][0]["details"] == {"gap": None, "far": None, "count": 3, "all": [1]}


def test_a_parameter_that_is_not_finite_is_never_written():
    with pytest.raises(InputError, match=r"'x'.*not finite"):
        dumps(Network({"x": Gaussian((), 0.0, np.empty(0), np.inf)}))


def test_rounded_probabilities_are_scaled_to_one():
    contents = document()
    contents["nodes"]["season"]["cases"][0]["probabilities"] = [0.333] * 3
    np.testing.assert_allclose(read(contents).nodes["season"].probabilities, 1 / 3, rtol=1e-15)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("version", 2, "version 2.*Upgrade dbn"),
        ("format", "other", "'dbn-model'"),
        ("nodes", {}, "no nodes"),
        ("nodes.load", 3, "node 'load': found 3"),
        ("nodes.load.type", "gausian", "Did you mean 'gaussian'"),
        ("nodes.load.variance", -1, "node 'load': 'variance' is -1.*at least 0"),
        ("nodes.load.variance", 10**400, "finite number"),
        ("nodes.load.intercept", "1", "'intercept' is '1'"),
        ("nodes.load.intercept", REMOVE, "'intercept' is missing"),
        ("nodes.load.parents", ["power"], "cycle"),
        ("nodes.load.parents", ["season"], "'season' is discrete.*conditional_gaussian"),
        ("nodes.power.parents", ["laod", "heat"], "Did you mean 'load'"),
        ("nodes.power.parents", "load", "must be a list"),
        ("nodes.power.coefficients.heat", REMOVE, "must name 'load', 'heat'"),
        ("nodes.power.details.rejected_share", float("nan"), "NaN is not a number"),
        ("nodes.season.parents", ["load"], "'load' is continuous"),
        ("nodes.season.states", ["a", 1, "1"], "'1' is listed twice"),
        ("nodes.season.states", ["a", None, "b"], "the state None"),
        ("nodes.shift.cases.4", REMOVE, "no case is given {'worn': True, 'season': 'NA'}"),
        ("nodes.shift.cases.1.given.season", "winter", "case 2: .* is given twice"),
        ("nodes.shift.cases.1.given.season", "Winter", "Did you mean 'winter'"),
        ("nodes.shift.cases.1.given.season", [], "not a state of 'season'"),
        ("nodes.shift.cases.0.probabilities", [0.5, 0.6], "case 1: .* sum to 1.1"),
        ("nodes.shift.cases.0.probabilities", [1.5, -0.5], "from 0 to 1"),
        ("nodes.shift.cases.0.probabilities", [1.0], "1 probabilities for 2 states"),
        ("nodes.alarm.strengths.worn", 1.2, "'worn' in 'strengths' is 1.2"),
        ("nodes.alarm.parents", ["season"], "two states each, and 'season'"),
    ],
)
def test_a_fault_is_named(path, value, message):
    contents = inner = document()
    *steps, last = [int(step) if step.isdigit() else step for step in path.split(".")]
    for step in steps:
        inner = inner[step]
    if value is REMOVE:
        del inner[last]
    else:
        inner[last] = value
    with pytest.raises(InputError, match=f"^m.json: .*{message}"):
        read(contents)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (EVERY_KIND.read_bytes()[:500], "not valid JSON.*line 8"),
        (b'{"nodes": {"a": 1, "a": 2}}', "'a' is repeated"),
        (b"[" * 100_000, "not valid JSON"),
        (b"[]", "found"),
        (b"{\n\xff}", "line 2 is not UTF-8"),
    ],
    ids=range(5),
)
def test_broken_json_is_named(content, message):
    with pytest.raises(InputError, match=message):
        read_model(content, ".json")
    with pytest.raises(InputError, match=r"^m\.json: "):
        loads(content, "m.json")
