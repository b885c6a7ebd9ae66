"""The memory in which one row is solved. It is allocated once a block and reused by every row."""

from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from dbn.inference.structure import NOISY_OR, Records, Structure
from dbn.stats.arrays import Floats, Function, Ints

MAX_CELLS = 2**23
"""The joint states that eliminating one row's discrete gaps may visit."""
MAX_EDGES = 2**19
"""The pairs of one row's gaps that elimination may couple: all pairs of 1,024 nodes."""

BUCKETS = 2**16
TILE = 64
NONE = cast(int, np.int64(-1))
"""Not a plain int, for which numba would compile a second copy of every step that is passed it."""
OBSERVED, GAP, BARREN = range(3)
"""A barren node is a gap with nothing observed or wanted below it. It is left out."""


def step(function: Function) -> Function:
    """Compile a part of a kernel. It may not allocate, so passing arrays counts no references."""
    import numba

    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    compile_ = numba.njit(forceinline=True, error_model="numpy", **options)
    return cast(Function, compile_(function))


def stage(function: Function) -> Function:
    """A step that is pasted into its one caller, so that those it calls are optimised once less."""
    import numba

    return cast(Function, numba.njit(inline="always")(function))


def _record(**fields: type) -> np.dtype[Any]:
    return np.dtype(list(fields.items()))


# A variable is a node, or the state of a noisy-OR's chain just before one of its parents.
VARIABLE = _record(
    size=int,
    bits=float,  # What it adds to its neighbours' cost.
    owner=int,  # The node that it belongs to.
    chain=int,  # The first variable of its chain, if it is a noisy-OR.
    visited=int,  # The last row that handled its family.
    added=int,  # The last row that queued it for elimination.
    scoped=int,  # The last piece that it is a discrete parent of.
    # Ordering.
    slot=int,
    cost=float,
    edges=int,
    rank=int,
    first=int,
    last=int,
    bucket=int,  # The first factor or family in which it is the earliest variable.
    next_family=int,
    # Discrete elimination.
    stride=int,
    clique=int,
    cells=int,
    message=int,
    # Continuous elimination: variable + slopes . neighbours = target, with this precision.
    term=float,
    precision=float,
    target=float,
    variance=float,
    share=float,
    # Scoring.
    evidence=float,  # Its part of the row's log-likelihood; only a group's sum has a meaning.
    fit=float,
    surprise=float,
    group=int,
    observed=int,
    unclaimed=float,
)
EDGE = _record(
    low=int, high=int, next_of_low=int, next_of_high=int, next_in_bucket=int, covariance=float
)
NEIGHBOUR = _record(variable=int, edge=int, slope=float)
SCOPE = _record(variable=int, stride=int)
# A factor's cell for some states is logs[base + states . strides], by scopes[first:last].
FACTOR = _record(base=int, first=int, last=int, table=int, next=int)
# A piece is a connected set of continuous gaps, order[first:last], with the families they touch.
PIECE = _record(first=int, last=int, first_family=int, last_family=int, factor=int, cases=int)
USED = _record(
    row=int,
    weight=float,
    work=float,
    families=int,
    pending=int,
    ordered=int,
    edges=int,
    neighbours=int,
    factors=int,
    scopes=int,
    pieces=int,
    all_pieces=int,
    cells=int,
)


class Model(NamedTuple):
    """A network as the kernels read it."""

    nodes: Records
    links: Records
    equations: Floats
    precisions: Floats
    peaks: Floats
    """For each regression, the log density at a residual of 0."""
    surprises: Floats
    """For each cell, how far its log probability is below the best of its distribution."""


class Results(NamedTuple):
    """What the kernels add to. An array that is empty is not worked out."""

    row_logs: Floats
    node_logs: Floats
    surprises: Floats
    culprits: Ints
    """For each row, the node whose surprise is in `surprises`."""
    beliefs: Floats
    """The wanted nodes' beliefs, by rows."""
    centres: Floats
    sums: Floats
    """For each regression, expected products of (1, parents - centres, residual); upper half."""


class Workspace(NamedTuple):
    used: Records
    """One record: how much of each array below this row has filled."""
    tile: Floats
    """A few rows of the block, by nodes."""
    point: Floats
    values: Floats
    """Each variable's value. A gap holds the state being tried, or its posterior mean."""
    status: NDArray[np.int8]
    variables: Records
    families: Ints
    """The nodes whose families this row's gaps touch."""
    gaps: Ints
    pending: Ints
    order: Ints
    costs: Floats
    buckets: NDArray[np.int32]
    edges: Records
    neighbours: Records
    factors: Records
    scopes: Records
    pieces: Records
    cell_map: NDArray[np.int32]
    logs: Floats
    """The model's log probabilities, followed by this row's own factors."""
    mass: Floats
    """The posterior weight of each cell of `logs`, so its start gathers the expected counts."""
    beliefs: Floats
    """For each gap, the probabilities of its states, or its mean and variance."""

    @classmethod
    def of(cls, structure: Structure, logs: Floats) -> "Workspace":
        """Room for the largest row allowed. Pages that no row reaches are never committed."""
        nodes = structure.nodes
        chains = nodes["kind"] == NOISY_OR
        lengths = (nodes["itself"] - nodes["discrete"]) * chains
        steps = np.repeat(np.arange(len(nodes)), lengths)
        count = len(nodes) + len(steps)
        variables = np.zeros(count, VARIABLE)
        variables["size"] = np.concatenate([nodes["size"], np.full(len(steps), 2)])
        variables["owner"] = np.concatenate([np.arange(len(nodes)), steps])
        variables["bits"] = np.log2(np.maximum(variables["size"], 2))
        variables["chain"][: len(nodes)] = len(nodes) + np.cumsum(lengths) - lengths
        edges = min(MAX_EDGES, count**2)
        cells = MAX_CELLS if len(logs) else len(nodes)
        work = cls(
            used=np.zeros(1, USED),
            tile=np.empty((TILE, len(nodes))),
            point=np.empty(len(nodes) + 1),
            values=np.empty(count),
            status=np.zeros(count, np.int8),
            variables=variables,
            families=np.empty(count, np.int64),
            gaps=np.empty(count, np.int64),
            pending=np.empty(count, np.int64),
            order=np.empty(count, np.int64),
            costs=np.empty(2 * count),
            buckets=np.full(BUCKETS, NONE, np.int32),
            edges=np.empty(edges, EDGE),
            neighbours=np.empty(edges, NEIGHBOUR),
            factors=np.empty(2 * count, FACTOR),
            scopes=np.empty(edges + 3 * len(structure.links), SCOPE),
            pieces=np.empty(count, PIECE),
            cell_map=np.empty(cells, np.int32),
            logs=np.empty(len(logs) + 2 * cells),
            mass=np.empty(len(logs) + 2 * cells),
            beliefs=np.empty(structure.lengths["belief"]),
        )
        work.logs[: len(logs)] = logs
        work.mass[: len(logs)] = 0
        return work
