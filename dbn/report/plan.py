"""The result of `dbn plan` as plain text."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from dbn.errors import listing


def describe_plan(plan: Mapping[str, Any]) -> str:
    return "\n".join(_lines(plan))


def _lines(plan: Mapping[str, Any]) -> Iterator[str]:
    assumes = plan["assumes"]
    yield f"{plan['nodes']:,} nodes with {_count(plan['parameters'])} free parameters"
    yield ""
    yield (
        f"{_count(plan['rows'])} rows give KL at most {plan['kl']:.4g} and total variation at most "
        f"{plan['tv']:.3g}, in {100 * (1 - plan['delta']):.10g}% of fits"
    )
    yield _note(f"Assumes that {assumes['rows']}.")
    if plan["rows_guaranteed"] is None:
        yield "No guaranteed count applies"
        yield _note(f"{assumes['rows_guaranteed'].capitalize()}.")
    else:
        yield f"{_count(plan['rows_guaranteed'])} rows guarantee that KL, by Dasgupta's bound"
        yield _note(f"Assumes that {assumes['rows_guaranteed']}.")
    if saving := plan["noisy_or"]:
        yield (
            f"{_count(saving['rows'])} rows would do, for {_count(saving['parameters'])} "
            f"parameters, with noisy-OR at {listing(saving['nodes'], 3)}"
        )
        yield _note(f"Assumes that {assumes['noisy_or']}.")
    if data := plan["data"]:
        yield from _data_lines(data, assumes["data"])
    yield ""
    yield "Share of KL  Parameters  Costliest nodes"
    for node in plan["costliest"]:
        yield f"{node['share']:>11.1%}  {_count(node['parameters']):>10}  {node['node']}"


def _data_lines(data: Mapping[str, Any], assumes: str) -> Iterator[str]:
    buys = "too few for any claim" if data["kl"] is None else f"enough for KL {data['kl']:.4g}"
    yield ""
    yield f"The data has {data['rows']:,} rows, {buys}"
    yield (
        f"Files: {data['files']:,} ({data['bytes'] / 1e6:,.1f} MB). Tasks: {data['tasks']:,}. "
        f"Passes: {data['passes']}. Memory per task: about {data['memory_per_task'] / 1e6:,.0f} MB"
    )
    yield _note(f"Assumes that {assumes}.")


def _note(text: str) -> str:
    return textwrap.fill(text, 100, initial_indent="    ", subsequent_indent="    ")


def _count(number: int) -> str:
    return f"{number:,}" if number < 10**9 else f"{number:.2e}"
