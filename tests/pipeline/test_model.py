import json
from dataclasses import replace

import numpy as np
import pytest

from tests.reference import EVERY_KIND, every_kind, gaussian_chain


def test_to_pandas_has_a_row_for_each_parameter():
    frame = replace(every_kind(), hidden=frozenset()).to_pandas()
    assert len(frame) == 3 + 2 + 12 + 3 + 2 + 6 + 4
    power = frame[frame.node == "power"]
    assert power.parameter.tolist() == ["intercept", "coefficient", "coefficient", "variance"]
    assert power.parent.dropna().tolist() == ["load", "heat"]
    np.testing.assert_equal(power.value.to_numpy(), [1, 2, -3, 0.25])
    np.testing.assert_equal(power.standard_error.to_numpy(), [0.5, 0.25, 0.125, np.nan])
    cells = frame[(frame.node == "shift") & (frame.state == "2")].set_index("given")
    cell = cells.loc['{"worn":true,"season":"winter"}']
    assert (cell.value, cell.rows) == (0.4, 50)
    assert cell.standard_error == pytest.approx((0.4 * 0.6 / 50) ** 0.5)
    assert np.isnan(cells.loc['{"worn":true,"season":"NA"}'].standard_error)


def test_a_table_with_a_hidden_member_claims_no_standard_error():
    errors = every_kind().to_pandas().groupby("node").standard_error.count()
    assert (errors["worn"], errors["shift"], errors["season"]) == (0, 0, 3)


def test_to_networkx_puts_weights_on_edges():
    graph = every_kind().to_networkx()
    assert graph.edges["heat", "power"] == {"coefficient": -3}
    assert graph.edges["worn", "alarm"] == {"strength": 0.8}
    assert graph.nodes["worn"] == {"type": "table", "latent": True, "states": [False, True]}


def test_a_large_model_displays_briefly_and_as_text():
    model = gaussian_chain(["<b>\x1b[2J", *map(str, range(999))])
    assert len(repr(model).splitlines()) < 100
    assert "2,959 more" in repr(model)
    assert "<b>\\x1b[2J" in repr(model)
    assert "<th>coefficient of &lt;b&gt;\\x1b[2J</th>" in model._repr_html_()
    assert "<b>\\x1b" not in model._repr_html_()


def test_show_prints_parameters_and_findings(cli):
    lines = [" ".join(line.split()) for line in cli("show", EVERY_KIND).stdout.splitlines()]
    assert lines[1] == "Fitted to 1,000 rows (method robust): 8 files read, 4 passes."
    assert "worn season P(2) P(1) rows" in lines
    assert "true winter 0.40000 0.60000 50" in lines
    assert "coefficient of heat -3 0.125 -3.25 to -2.75" in lines
    assert lines[-1] == "[empty_cases] shift: 1 of 6 cases has no rows."


def test_show_prints_one_node_or_json(cli):
    shown = cli("show", EVERY_KIND, "--node", "alarm").stdout
    assert "strength of worn" in shown
    assert "power" not in shown
    assert json.loads(cli("show", EVERY_KIND, "--json").stdout) == json.loads(
        EVERY_KIND.read_text()
    )
    assert "Did you mean 'alarm'" in cli("show", EVERY_KIND, "--node", "alram").stderr


def test_show_says_what_is_not_a_model(cli, tmp_path):
    (tmp_path / "g.csv").write_text("from,to\na,b\n")
    (tmp_path / "m.json").write_text('{"nodes": ["a"], "cpds": {}}')
    for name, message in (
        ("", "model.json: no such"),
        ("g.csv", "not a model"),
        ("m.json", "cpds"),
    ):
        result = cli("show", tmp_path / name)
        assert result.exit_code == 2
        assert message in result.stderr
