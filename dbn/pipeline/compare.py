"""How far one model is from another."""

import math

from dbn.model.divergence import divergence
from dbn.model.network import Network
from dbn.pipeline.arguments import number_between, whole_number
from dbn.pipeline.load import load
from dbn.pipeline.result import Result
from dbn.report.comparison import describe_comparison
from dbn.storage.location import Url

MAX_SAMPLES = 10**8


class Comparison(Result):
    """`kl`, `tv_bound`, `nodes`, `exact`, `standard_error` and `samples`.

    With a threshold, also `max_kl`, `exceeded` and the nodes that `moved`, furthest first.
    """

    def __repr__(self) -> str:
        return describe_comparison(self)


def compare(
    p: Url | Network,
    q: Url | Network,
    *,
    max_kl: float | None = None,
    samples: int | None = None,
    seed: int = 0,
) -> Comparison:
    """KL(P || Q) in nats, in all and by node. It is exact where it can be, and else sampled."""
    if max_kl is not None:
        max_kl = number_between("max-kl", max_kl, 0, math.inf)
    if samples is not None:
        samples = whole_number("samples", samples, 100, MAX_SAMPLES)
    seed = whole_number("seed", seed, 0)
    found = divergence(load(p), load(q), samples, seed)
    result = Comparison(
        kl=found.kl,
        tv_bound=found.tv_bound,
        nodes=found.nodes,
        exact=not found.samples,
        standard_error=found.standard_error,
        samples=found.samples,
    )
    if max_kl is not None:
        exceeded = found.kl > max_kl
        moved = _moved(found.nodes, max_kl) if exceeded else []
        result.update(max_kl=max_kl, exceeded=exceeded, moved=moved)
    return result


def _moved(terms: dict[str, float], max_kl: float) -> list[str]:
    """Nodes past their even share of the threshold, but for those that others dwarf."""
    least = max(max_kl / len(terms), min(max_kl, max(terms.values()) / 10))
    moved = [name for name, term in terms.items() if term > least]
    return sorted(moved, key=terms.__getitem__, reverse=True)
