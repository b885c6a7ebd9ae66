"""The expected values come from the paper's formulas, worked apart from this code to 40 digits."""

import pytest

import dbn
from dbn.model.graph import Graph, NodeSpec

BOOLEAN = (False, True)


def vee(kind="table", hidden=False, states=BOOLEAN):
    """a -> c <- b."""
    return Graph(
        {
            "a": NodeSpec((), "table", BOOLEAN, hidden),
            "b": NodeSpec((), "table", BOOLEAN),
            "c": NodeSpec(("a", "b"), kind, states),
        }
    )


@pytest.mark.parametrize(
    ("graph", "rows"),
    [
        (vee(), 314_089_813),
        (vee("noisy_or"), 5_049_735_783),
        (vee(hidden=True), 2_828_667_650),
        (vee(states=(1, 2, 3)), 4_868_763_679),
    ],
)
def test_three_nodes(graph, rows):
    assert dbn.plan(graph, kl=0.1, delta=0.01).rows_guaranteed == rows


def test_asia(shared_data):
    plan = dbn.plan(shared_data / "networks" / "asia.bif", kl=0.05)
    assert plan.rows_guaranteed == 18_275_920_335


def test_a_continuous_node_has_no_guarantee():
    assert dbn.plan(vee("conditional_gaussian", states=None), kl=0.1).rows_guaranteed is None
