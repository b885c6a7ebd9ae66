import itertools

import numpy as np
import pytest

from dbn import InputError
from dbn.formats.bif import read_model
from tests.reference import reference_network
from tests.support import need

HEAD = """// Parents and states are not in alphabetical order.
network "A test" { property "made by; hand"; }
variable z { type discrete [ 2 ] { yes, no }; property position = (1, 2); }
variable a { type discrete[3] { NA, <5, a b }; }
variable c { type discrete [ 2 ] { 1, 0 }; }
probability ( z ) { table 0.25 0.75; } /* no commas */
probability ( a ) { table .2, 3e-1, 0.5; }
"""
ROWS = """probability ( c | z, a ) {
  (no, a b) 0.6, 0.4;  (yes, NA) 0.1, 0.9;  (no, NA) 0.4, 0.6;
  (yes, a b) 0.3, 0.7;  (no, <5) 0.5, 0.5;  (yes, <5) 0.2, 0.8;
}"""


@pytest.mark.parametrize(
    "block",
    [
        ROWS,
        ROWS.replace("(no, NA)", "default"),
        'probability ( "c" "z" "a" ) { table .1 .2 .3 .4 .5 .6  .9 .8 .7 .6 .5 .4; }',
    ],
    ids=["labels", "default", "table"],
)
def test_rows_are_read_by_label(block):
    network = read_model(HEAD + block)
    assert network.states == {"z": ("yes", "no"), "a": ("NA", "<5", "a b"), "c": ("1", "0")}
    assert network.nodes["c"].parents == ("z", "a")
    assert network.nodes["c"].probabilities[:, 0].tolist() == [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(no, NA) 0.4, 0.6;", "", "no case is given {'z': 'no', 'a': 'NA'}"),
        ("(no, NA)", "(no, Na)", "Did you mean 'NA'"),
        ("(no, NA)", "(no)", "needs a state of each"),
        ("0.4, 0.6;", "0.4, 0.7;", "sum to 1.1"),
        ("0.4, 0.6;", "0.4, nan;", "finite"),
        ("0.4, 0.6;", "0.4, 0.6", "where BIF has a probability"),
        ("table 0.25 0.75", "table 0.25 0.25 0.5", "3 probabilities for 2 states"),
        ("c | z, a", "c | z, aa", "Did you mean 'a'"),
        ("probability ( a )", "probability ( z )", "line 7: .*exactly one"),
        ("variable c", "variable a", "line 5: .*twice"),
        ("discrete[3]", "discrete[4]", "line 4: .*4 states"),
        ("discrete[3]", "continuous", "line 4: .*type discrete"),
        ("0.8;\n}", "0.8;", "ends inside a block"),
        (ROWS, "", "'c' has no 'probability' block"),
    ],
)
def test_a_fault_is_named(old, new, message):
    with pytest.raises(InputError, match=message):
        read_model((HEAD + ROWS).replace(old, new))


@pytest.mark.parametrize("name", ["child", "hepar2"])
def test_reference_files_are_read_as_pgmpy_reads_them(shared_data, name):
    need("pgmpy")
    from pgmpy.readwrite import BIFReader

    theirs = BIFReader(shared_data / "networks" / f"{name}.bif").get_model()
    ours = reference_network(shared_data, name)
    for name, node in ours.nodes.items():
        cpd, family = theirs.get_cpds(name), [*node.parents, name]
        expected = [
            cpd.get_value(**dict(zip(family, cell, strict=True)))
            for cell in itertools.product(*(ours.states[member] for member in family))
        ]
        np.testing.assert_allclose(node.probabilities.ravel(), expected, atol=1e-6)
