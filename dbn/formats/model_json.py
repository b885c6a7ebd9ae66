"""`model.json`: strict JSON at full precision, with a line for each node and each case."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from dbn.errors import InputError
from dbn.formats.fields import located
from dbn.formats.model_document import FORMAT, VERSION, network_of
from dbn.model.conditional_gaussian import ConditionalGaussian
from dbn.model.gaussian import Gaussian
from dbn.model.network import Network, Node
from dbn.model.noisy_or import NoisyOr
from dbn.model.table import Table
from dbn.stats.arrays import Floats


def loads(content: bytes, where: object) -> Network:
    """A model as dbn wrote it. `reading` is slower, and explains a hand's mistakes better."""
    with located(where):
        try:
            document = from_json(content)
        except ValueError as error:
            raise InputError(f"this is not valid JSON ({error}).") from None
        return network_of(document)


def dumps(network: Network) -> bytes:
    text = bytearray(b'{"format":%b,"version":%d,\n "nodes":{' % (_json(FORMAT), VERSION))
    for at, (name, node) in enumerate(network.nodes.items()):
        text += b"%b\n  %b:" % (b"," if at else b"", _json(name))
        with located(f"Node {name!r}"):
            text += _json(_fields(node, hidden=name in network.hidden))
            if isinstance(node, Table | ConditionalGaussian):
                text[-1:] = b',"cases":'
                _append_lines(text, _cases(network, node))
                text += b"}"
    text += b'},\n "findings":'
    _append_lines(text, (_json(vars(finding)) for finding in network.findings))
    text += b',\n "fit":%b}\n' % _json(dict(network.fit))
    return bytes(text)


def givens(network: Network, parents: Sequence[str]) -> Iterator[bytes]:
    """Each configuration of the parents as a JSON object, in the order of the cases."""
    pairs = [[_json({p: state})[1:-1] for state in network.states[p]] for p in parents]
    return (b"{%b}" % b",".join(chosen) for chosen in itertools.product(*pairs))


def _json(value: Any) -> bytes:
    """A standard error or a detail that is not finite becomes null."""
    return to_json(value, inf_nan_mode="null", fallback=_plain)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else dict(value)


def _append_lines(text: bytearray, items: Iterable[bytes]) -> None:
    text += b"["
    for at, item in enumerate(items):
        text += b",\n   " if at else b"\n   "
        text += item
    text += b"]"


def _fields(node: Node, hidden: bool) -> dict[str, Any]:
    fields: dict[str, Any] = {"type": node.kind, "parents": node.parents}
    if hidden:
        fields["hidden"] = True
    if isinstance(node, Gaussian):
        return fields | _regression(node)
    if isinstance(node, Table | NoisyOr):
        fields["states"] = node.states
    if isinstance(node, NoisyOr):
        fields |= _linear(node, node.leak, node.strengths, ("leak", "strengths"))
    return fields | _record(node)


def _cases(network: Network, node: Table | ConditionalGaussian) -> Iterator[bytes]:
    """Spliced as bytes, since a table may have millions of cases."""
    if isinstance(node, ConditionalGaussian):
        for given, case in zip(givens(network, node.discrete_parents), node.cases, strict=True):
            yield b'{"given":%b,%b' % (given, _json(_regression(case))[1:])
        return
    _require_finite([node.probabilities.sum()])
    rows = _json(node.probabilities.tolist())[2:-2].split(b"],[")
    counts: Iterable[bytes] = itertools.repeat(b"")
    if node.case_rows is not None:
        counts = (b',"rows":%a' % _count(count) for count in node.case_rows.tolist())
    for given, row, count in zip(givens(network, node.parents), rows, counts, strict=False):
        yield b'{"given":%b,"probabilities":[%b]%b}' % (given, row, count)


def _regression(node: Gaussian) -> dict[str, Any]:
    _require_finite([node.variance])
    line = _linear(node, node.intercept, node.coefficients, ("intercept", "coefficients"))
    return line | {"variance": float(node.variance)} | _record(node)


def _linear(
    node: Gaussian | NoisyOr, constant: float, weights: Floats, keys: tuple[str, str]
) -> dict[str, Any]:
    """A constant and a weight for each parent, and their standard errors in the same shape."""

    values, (first, second) = weights.tolist(), keys
    _require_finite([constant, *values])
    line = {first: float(constant), second: dict(zip(node.parents, values, strict=True))}
    if node.standard_errors is not None:
        own, *others = node.standard_errors.tolist()
        line["standard_errors"] = {first: own, second: dict(zip(node.parents, others, strict=True))}
    return line


def _record(node: Node) -> dict[str, Any]:
    rows = node.rows
    record: dict[str, Any] = {} if rows is None else {"rows": _count(float(rows))}
    return record | {"details": node.details} if node.details else record


def _count(rows: float) -> float:
    return int(rows) if rows.is_integer() else rows


def _require_finite(values: Iterable[float]) -> None:
    if not all(map(math.isfinite, values)):
        raise InputError("a parameter is not finite. Rescale columns that hold huge values.")
