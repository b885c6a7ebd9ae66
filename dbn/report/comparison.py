"""The result of `dbn compare` as plain text."""

from collections.abc import Mapping
from typing import Any

from dbn.errors import listing

_MOST_NODES = 200


def describe_comparison(result: Mapping[str, Any]) -> str:
    terms = sorted(result["nodes"].items(), key=lambda item: item[1], reverse=True)
    how = (
        "exact"
        if result["exact"]
        else f"standard error {result['standard_error']:.2g}, from {result['samples']:,} rows of P"
    )
    lines = [
        f"KL(P || Q) = {result['kl']:.6g} nats ({how})",
        f"Total variation is at most {result['tv_bound']:.4g}",
        "",
        f"{'KL':>12}  node",
        *(f"{term:>12.6g}  {name}" for name, term in terms[:_MOST_NODES]),
    ]
    if len(terms) > _MOST_NODES:
        lines.append(f"and {len(terms) - _MOST_NODES:,} smaller terms, which --json lists")
    if "max_kl" in result:
        lines += ["", verdict(result)]
    return "\n".join(lines)


def verdict(result: Mapping[str, Any]) -> str:
    if not result["exceeded"]:
        return f"KL is within the threshold of {result['max_kl']:g}."
    return (
        f"KL is past the threshold of {result['max_kl']:g}. Moved: {listing(result['moved'], 20)}."
    )
