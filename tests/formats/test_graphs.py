import networkx
import numpy as np
import pandas as pd
import pytest

import dbn
from dbn import InputError
from dbn.model.graph import NodeSpec
from dbn.pipeline.load import MAX_GRAPH_BYTES, load_graph
from tests.reference import EVERY_KIND, every_kind

# The parents of "wet" are not in alphabetical order, and "été" has no edge.
EXPECTED = {"sun": (), "rain": ("sun",), "wet": ("sun", "rain"), "été": ()}
EDGES = "from,to\nsun,rain\nsun,wet\nrain,wet\nété,\n"
TOML = '[nodes.rain]\nparents = ["sun"]\n[nodes.wet]\nparents = ["sun", "rain"]\n[nodes."été"]\n'
DOT = """/* The weather */ strict digraph "a b" {
  rankdir=LR; node [shape=box, label=<<b>x</b>>]
# a preprocessor line
  subgraph cluster_0 { edge [style=invis]; "été" -> sun }  // only for the layout
  sun:e -> {rain; "wet"} [color="red" weight=1.5][penwidth=2]
  rain -> wet:port:n; sun -> rain
}"""
DAGITTY = 'dag {\nbb="0,0,1,1"\nsun [exposure,pos="-1,2"]\nété\nrain <- sun -> wet, wet <- rain\n}'
GML = """graph [ directed 1
  node [ id 7 label "rain" ] node [ id 3 label "sun" ]
  node [ id 1 label "wet" ] node [ id 2 label "&#233;t&#233;" ]
  edge [ source 3 target 7 ] edge [ source 3 target 1 ] edge [ source 7 target 1 ] ]"""
STRING = "[sun][rain|sun][wet|sun:rain][été]"


def parents(graph):
    return {name: spec.parents for name, spec in graph.nodes.items()}


@pytest.fixture
def read(tmp_path):
    def read(name, text):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_graph(tmp_path / name)

    return read


@pytest.mark.parametrize(
    "saved",
    [lambda text: text, lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n"],
    ids=["plain", "windows"],
)
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.csv", EDGES),
        ("g.CSV", EDGES.replace(",", ";")),
        ("g.tsv", EDGES.replace(",", "\t")),
        ("g.csv", EDGES.replace(",", " , ").replace("from", " FROM").replace("to", "To")),
        ("g.csv", "The weather,\n\n" + EDGES.replace("\n", "\n,\n\n")),
        ("g.csv", "sep=;\n" + EDGES.replace(",", ";")),
        ("g.csv", EDGES + "sun,rain\nwet,\n"),
        ("g.csv", '"","to","from"\n"1","rain","sun"\n2,wet,sun\n3,wet,rain\n4,,été'),
        ("g.txt", EDGES),
        ("g.toml", TOML),
        ("g.txt", TOML),
        ("g.dot", DOT),
        ("g.dagitty", DAGITTY),
        ("g.txt", DAGITTY),
        ("g.gml", GML),
        ("g.txt", STRING),
        ("g", f'[1] "{STRING}"'),
    ],
)
def test_every_format_gives_the_same_graph(read, name, text, saved):
    graph = read(name, saved(text))
    assert parents(graph) == EXPECTED
    assert all(spec == NodeSpec(spec.parents) for spec in graph.nodes.values())


@pytest.mark.parametrize("text", [STRING, DAGITTY])
def test_a_graph_may_be_given_directly(text):
    assert parents(load_graph(text)) == EXPECTED


def test_python_graphs():
    pairs = [("sun", "rain"), ("sun", "wet"), ("rain", "wet")]
    digraph = networkx.DiGraph(pairs)
    digraph.add_node("été")
    assert parents(load_graph(digraph)) == EXPECTED
    for edges in (pairs, iter(pairs), np.array(pairs)):
        assert parents(load_graph(edges)) | {"été": ()} == EXPECTED
    assert parents(load_graph([(0, 1)])) == {"0": (), "1": ("0",)}


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (networkx.Graph([("a", "b")]), "undirected"),
        (networkx.DiGraph([(1, "1")]), "several nodes"),
        (["ab"], "holds 'ab'"),
        ([("a", "b", "c")], "parent, child"),
        ([("a", None)], "None"),
        ({"b": ["a"]}, "is a dict"),
        (None, "is a NoneType"),
        ([], "no nodes"),
        ("[a][b|a", "cannot read '\\[b|a'"),
        ("[a][a]", "twice"),
        ("[b|a]", "parent 'a'"),
        ("absent.csv", "no such file"),
    ],
)
def test_a_wrong_graph_in_python_is_named(graph, message):
    with pytest.raises(InputError, match=message):
        load_graph(graph)


def test_names_that_look_like_other_things_stay_names(read):
    graph = read("g.csv", 'from,to\nNA,007\n"a,b","say ""x"""\n')
    assert parents(graph) == {"NA": (), "007": ("NA",), "a,b": (), 'say "x"': ("a,b",)}


def test_commas_list_nodes_in_dot_and_part_statements_in_dagitty():
    assert load_graph("digraph { a, b -> c }").nodes["c"].parents == ("a", "b")
    assert load_graph("dag { a, node -> c }").nodes["c"].parents == ("node",)


def test_toml_declares_types_states_and_hidden_nodes(read):
    text = '[nodes.y]\nparents=["h"]\ntype="noisy_or"\n[nodes.h]\nstates=[true,false]\nhidden=true'
    assert read("g.toml", text).nodes == {
        "y": NodeSpec(("h",), "noisy_or"),
        "h": NodeSpec((), None, (True, False), hidden=True),
    }


def test_latent_nodes_are_hidden():
    graph = load_graph('dag { u [latent,pos="0,1"] x [outcome] u -> { x y } }')
    assert [name for name, spec in graph.nodes.items() if spec.hidden] == ["u"]


def test_a_model_serves_as_a_graph(tmp_path):
    (tmp_path / "model.json").write_bytes(EVERY_KIND.read_bytes())
    for model in (tmp_path, EVERY_KIND, every_kind()):
        nodes = load_graph(model).nodes
        assert nodes["worn"] == NodeSpec((), "table", (False, True), hidden=True)
        assert nodes["alarm"] == NodeSpec(("worn", "shift"), "noisy_or", (False, True))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.csv", "", "is empty"),
        ("g.csv", "from,to\n", "no nodes"),
        ("g.csv", "a,b\nb,c\n", "header 'from,to'.*'a,b'"),
        ("g.csv", "a,b\nfrom,to\nb,c\n", "line 1 stands above the header"),
        ("g.csv", "from,to\na,b\nfrom,to\n", "line 3 repeats the header"),
        ("g.csv", "from,to\n\na;b\n", "line 3 has 1 field"),
        ("g.csv", "from,to\na,b,c\n", "line 2 has 3 fields"),
        ("g.csv", "from,to\na,b\n,c\n", "line 3 has nothing under 'from'"),
        ("g.csv", 'from,to\na,"b\nb,c\n', "line 2 has a quote that runs past"),
        ("g.csv", "from,to\na,b\nb,c\nc,a\n", "cycle: a -> b -> c -> a"),
        ("g.csv", EDGES.encode("cp1252"), "line 5 is not UTF-8"),
        ("g.csv", EDGES.encode("utf-16"), "line 1 is not UTF-8"),
        ("g.csv", EDGES + "e\u0301te\u0301,sun", "'été' is spelt in two ways"),
        ("g.xlsx", b"PK\x03\x04\xff", "Save it as CSV"),
        ("g.parquet", b"PAR1\xffPAR1", "Parquet data, not a graph"),
        ("g.yaml", "a: [b]", "give it its suffix"),
        ("g.toml", "[nodes.a]\nparent = ['b']", "node 'a'.*Did you mean 'parents'"),
        ("g.toml", "[node.a]", "Did you mean 'nodes'"),
        ("g.toml", "[nodes.a]\ntype = 'noisy-or'", "Did you mean 'noisy_or'"),
        ("g.toml", "[nodes.a]\nparents = 'b'", "must be a list"),
        ("g.toml", "[nodes.a]\nparents = [1]", "in quotes"),
        ("g.toml", "[nodes.a]\nhidden = 'no'", "true or false"),
        ("g.toml", "[nodes.a]\nstates = [2026-01-01]", "Put it in quotes"),
        ("g.toml", "[nodes.a]\nstates = []", "0 states"),
        ("g.toml", "[nodes.a]\nstates = [1, 2]\ntype = 'gaussian'", "has no states"),
        ("g.toml", "[nodes.a.b]", 'nodes."a.b"'),
        ("g.toml", "My graph\n[nodes.a]", "line 1.*The line is 'My graph'"),
        ("g.toml", "[nodes.a]\nhidden\xa0= true", r"The line is 'hidden\\xa0"),
        ("g.toml", "[nodes.wet grass]", "in double quotes"),
        ("g.csv", "from,to\na b,c\na\xa0b,d", "'a b' is spelt in two ways"),
        ("g.dot", "graph {\n a -- b }", "line 2: the edge 'a -- b' is undirected"),
        ("g.dot", "digraph { edge [dir=none]; a -> b }", "undirected"),
        ("g.dot", "digraph { a -> b [dir=both] }", "bidirected"),
        ("g.dot", "digraph { a -> b [dir=back] }", "backwards"),
        ("g.dot", "digraph { a -> node }", '"node" in quotes'),
        ("g.dot", "digraph { a -> b", "did not expect the end"),
        ("g.dot", "digraph {\n a-b -> c }", "line 2: did not expect '-b"),
        ("g.dot", "digraph {\n a-1 -> c }", "line 2: did not expect '-1"),
        ("g.dot", "", "did not expect the end"),
        ("g.dot", "digraph { a } digraph { b }", "did not expect 'digraph"),
        ("g.dagitty", "dag { a <-> b }", "bidirected.*hidden parent"),
        ("g.dagitty", "pag { a @-> b }", "undirected"),
        ("g.gml", GML.replace("directed 1", ""), "undirected"),
        ("g.gml", GML[:-9], "not valid GML"),
        ("g.gml", "graph [ node 1 ]", "not valid GML"),
    ],
)
def test_a_fault_is_named(read, name, text, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read(name, text)


@pytest.mark.parametrize("name", ["g.csv", "g.json", "g.bif"])
def test_a_file_past_the_limit_is_refused_unread(tmp_path, name):
    with (tmp_path / name).open("wb") as file:
        file.write(b"\xff")  # Reading would stop here, with another message.
        file.truncate(MAX_GRAPH_BYTES + 1)
    with pytest.raises(InputError, match="limit for a graph is 64 MB"):
        load_graph(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "start", "node"),
    [
        ("g.csv", "from,to\n", "x{},\n"),
        ("g.toml", "", "[nodes.x{}]\n"),
        ("g.dot", "digraph {", "x{};"),
        ("g.gml", "graph [", "node [ id {} ]"),
        ("g.txt", "", "[x{}]"),
        ("g.bif", "", "variable x{} {{ }}"),
    ],
)
def test_too_many_nodes_are_refused_before_the_end(read, monkeypatch, name, start, node):
    monkeypatch.setattr("dbn.model.graph.MAX_NODES", 50)
    with pytest.raises(InputError, match="limit is 50"):
        read(name, start + "".join(map(node.format, range(60))) + "a broken end = = [")


def test_accents_encoded_another_way_than_in_the_data_are_named(read):
    graph = read("g.csv", "from,to\ne\u0301te\u0301,sun")
    with pytest.raises(InputError, match="encodes its accents another way"):
        dbn.fit(pd.DataFrame({"été": [1.0, 2.0], "sun": [1.0, 2.0]}), graph)


def test_the_longest_chain_is_read_and_one_more_node_is_refused(read):
    text = "from,to\n" + "".join(f"x{at},x{at + 1}\n" for at in range(99_999))
    assert read("g.csv", text).order[-1] == "x99999"
    with pytest.raises(InputError, match="limit is 100,000"):
        read("g.csv", text + "y,\n")


def test_deep_braces_need_no_recursion():
    assert len(load_graph("digraph " + "{" * 5000 + "a -> b" + "}" * 5000).nodes) == 2
