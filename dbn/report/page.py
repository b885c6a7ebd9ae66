"""`report.html`: one page that needs no script and no other file, and whose size is bounded."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from dbn.errors import listing
from dbn.formats.fields import label
from dbn.formats.parameters import count_values
from dbn.model.network import Finding, Network
from dbn.report import drawing, tables, wording
from dbn.report.changes import changes
from dbn.report.grids import grids
from dbn.report.markup import Markup, joined, table, tag
from dbn.report.wording import KIND_NAMES, counted

_DETAILED_PARAMETERS = 4_000
_PARAMETERS_OF_A_NODE = 400
_FINDINGS_OF_A_KIND = 5
_FOLDED_FINDINGS = 100
_FILES = 10
_RECORD_ITEMS = 8
_RECORD_LENGTH = 600

_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">"
)
_STYLE = Markup(Path(__file__).with_name("page.css").read_text(encoding="utf-8"))


def render(network: Network, previous: Network | None = None) -> str:
    """The page for a model, and for its change from the one that it replaced."""
    flagged = dict.fromkeys(f.node for f in network.findings if f.node and f.node in network.nodes)
    drawn = drawing.choose(network, list(flagged))
    detailed = _within_budget(network, [*(n for n in drawn if n in flagged), *drawn, *flagged])
    anchors = {name: f"n{at}" for at, name in enumerate(detailed)}
    accuracy = wording.accuracy(network)
    sections = {
        "Findings": _findings(network, anchors),
        "Accuracy": accuracy and tag("p", accuracy),
        "Change": "" if previous is None else changes(network, previous),
        "Graph": _graph(network, drawn, flagged, anchors),
        "Parameters": _parameters(network, anchors),
        "Run": _record(network.fit),
    }
    sections = {title: body for title, body in sections.items() if body}
    title = f"dbn run {network.fit['run']}" if "run" in network.fit else "dbn model"
    about = [tag("p", line) for line in (wording.shape(network), wording.origin(network)) if line]
    links = (tag("a", name, href=f"#{name.lower()}") for name in sections)
    body = tag(
        "body",
        tag("header", tag("h1", title), *about, tag("nav", *links)),
        *(tag("section", tag("h2", name), b, id=name.lower()) for name, b in sections.items()),
    )
    head = tag("head", _HEAD, tag("title", title), tag("style", _STYLE))
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _within_budget(network: Network, wanted: Iterable[str]) -> list[str]:
    """Every node, if they all fit in the page; or else as many of the wanted ones as do."""

    def fitting(names: Iterable[str]) -> set[str]:
        chosen, parameters = set(), 0
        for name in dict.fromkeys(names):
            parameters += min(count_values(network, name), _PARAMETERS_OF_A_NODE)
            if parameters > _DETAILED_PARAMETERS:
                break
            chosen.add(name)
        return chosen

    if len(chosen := fitting(network.nodes)) < len(network.nodes):
        chosen = fitting(wanted)
    return [name for name in network.nodes if name in chosen]


def _findings(network: Network, anchors: Mapping[str, str]) -> Markup:
    if not network.findings:
        return tag("p", "None: the fit noticed nothing that needs attention.", class_="clear")
    groups = wording.findings_by_kind(network.findings)
    return joined(
        [*(_group(kind, some, anchors) for kind, some in groups.items()), _files(network)]
    )


def _group(kind: str, findings: Sequence[Finding], anchors: Mapping[str, str]) -> Markup:
    def item(finding: Finding) -> Markup:
        if finding.node is None:
            return tag("li", finding.message)
        link = f"#{anchors[finding.node]}" if finding.node in anchors else ""
        return tag("li", tag("a", finding.node, href=link), " ", finding.message)

    parts = [tag("ul", *map(item, findings[:_FINDINGS_OF_A_KIND]))]
    if rest := findings[_FINDINGS_OF_A_KIND:]:
        items = [item(finding) for finding in rest[:_FOLDED_FINDINGS]]
        if last := [finding.node for finding in rest[_FOLDED_FINDINGS:]]:
            items.append(tag("li", f"Also {listing(last, _FOLDED_FINDINGS)}: see model.json."))
        parts.append(tag("details", tag("summary", f"{len(rest):,} more"), tag("ul", *items)))
    return _box(kind.replace("_", " ").capitalize(), len(findings), *parts)


def _box(title: str, count: int, *parts: str) -> Markup:
    heading = tag("h3", title, tag("small", f"{count:,}") if count > 1 else "")
    return tag("div", heading, tag("div", *parts), class_="finding")


def _files(network: Network) -> str:
    """The files in which rejected rows concentrate, over all the nodes."""
    shares: dict[str, dict[str, float]] = defaultdict(dict)
    for name, node in network.nodes.items():
        for file, share in node.details.get("rejected_files", {}).items():
            shares[file][name] = share
    worst = sorted(shares.items(), key=lambda entry: -max(entry[1].values()))[:_FILES]
    rows = [(file, listing(nodes, 4), f"{max(nodes.values()):.1%}") for file, nodes in worst]
    if not rows:
        return ""
    headings = ("file", "nodes", "rows rejected, at most")
    return _box("Suspect files", len(shares), table(headings, rows, class_="files"))


def _graph(
    network: Network, drawn: list[str], flagged: Mapping[str, None], anchors: Mapping[str, str]
) -> Markup:
    kinds = {network.nodes[name].kind for name in drawn}
    keys = [tag("span", word, class_=kind) for kind, word in KIND_NAMES.items() if kind in kinds]
    keys += [tag("span", "hidden", class_="hidden")] * bool(network.hidden)
    keys += [tag("span", "has a finding", class_="flagged")] * bool(flagged)
    note = ["Point at a node to see its parents, or click it for its parameters."]
    if len(drawn) < len(network.nodes):
        centres = "those with findings" if flagged else "the best connected"
        note = [
            f"{len(drawn)} of {len(network.nodes):,} nodes: {centres}, with some of their "
            "neighbours. For the whole graph, run ",
            tag("code", "dbn export --to dot"),
            ".",
        ]
    figure = drawing.draw(network, dict.fromkeys(drawn), flagged, anchors)
    legend = tag("p", *keys, class_="legend") if len(keys) > 1 else ""
    return joined([legend, figure, tag("p", *note, class_="quiet")])


def _parameters(network: Network, anchors: Mapping[str, str]) -> Markup:
    shown = list(grids(network, anchors, _PARAMETERS_OF_A_NODE, sys.maxsize))
    cards = map(tables.card, shown, anchors.values())
    parts = [tag("div", *cards, class_="parameters")]
    if any(any(spans) for grid in shown for spans in grid.beneath):
        parts.insert(0, tag("p", "Under a probability is its 95% interval.", class_="quiet"))
    if others := [name for name in network.nodes if name not in anchors]:
        note = f"{counted(len(others), 'more node')} in brief. For one in full, run "
        parts += [
            tag("h3", "Other nodes"),
            tag("p", note, tag("code", "dbn show --node NAME"), ".", class_="quiet"),
            tables.brief(network, others),
        ]
    return joined(parts)


def _record(fit: Mapping[str, Any]) -> str:
    entries = (
        joined([tag("dt", key.replace("_", " ")), tag("dd", _clipped(_phrase(value)))])
        for key, value in fit.items()
        if key != "accuracy"
    )
    return tag("dl", *entries) if fit else ""


def _phrase(value: Any) -> str:
    """A JSON value in words, without the options that were not set."""
    if isinstance(value, Mapping):
        stated = ((key, _phrase(inner)) for key, inner in value.items() if inner is not None)
        return "; ".join(f"{key}: {phrase}" for key, phrase in stated if phrase)
    if isinstance(value, list | tuple):
        if len(value) > _RECORD_ITEMS:
            value = [*value[: _RECORD_ITEMS - 2], "...", value[-1]]
        return ", ".join(map(_phrase, value))
    return f"{value:.10g}" if isinstance(value, float) else label(value)


def _clipped(text: str) -> str:
    return text if len(text) <= _RECORD_LENGTH else text[:_RECORD_LENGTH] + "... (see model.json)"
