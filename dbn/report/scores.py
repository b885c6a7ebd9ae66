"""The results of `dbn score` and `dbn predict` as plain text."""

from collections.abc import Iterator, Mapping
from typing import Any

from dbn.errors import listing

_MOST_NODES = 200


def describe_score(result: Mapping[str, Any]) -> str:
    terms = sorted(result["nodes"].items(), key=lambda item: item[1])
    lines = [
        f"Log-likelihood {result['log_likelihood']:,.4f} nats over {result['rows']:,} rows",
        "",
        f"{'log-likelihood':>20}  node",
        *(f"{term:>20,.4f}  {name}" for name, term in terms[:_MOST_NODES]),
    ]
    if len(terms) > _MOST_NODES:
        lines.append(f"and {len(terms) - _MOST_NODES:,} higher terms, which --json lists")
    notes = list(_notes(result, "so the total is minus infinity"))
    if result["exact_nodes"]:
        notes.append(
            f"A variance of 0 has no density, so {listing(result['exact_nodes'])} were scored with "
            "noise of a millionth of their spread."
        )
    if result["out"]:
        notes.append(f"Wrote each row's score to {result['out']}.")
    return "\n".join([*lines, "", *notes] if notes else lines)


def describe_prediction(result: Mapping[str, Any]) -> str:
    wrote = f"Wrote {listing(result['targets'])} for {result['rows']:,} rows to {result['out']}."
    return "\n".join([wrote, *_notes(result, "so their gaps are left empty")])


def _notes(result: Mapping[str, Any], consequence: str) -> Iterator[str]:
    if unseen := result["unseen"]:
        yield (
            f"Unseen states, treated as missing: {sum(unseen.values()):,}, in "
            f"{listing(sorted(unseen, key=unseen.get, reverse=True))}."
        )
    if result["impossible_rows"]:
        yield (
            f"Rows that the model holds impossible: {result['impossible_rows']:,}, {consequence}. "
            "A fit with --prior bounded:0.05 leaves no probability at 0."
        )
