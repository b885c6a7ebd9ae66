"""What the terminal, the notebook and the page all say about a model, as plain text."""

from collections import Counter
from collections.abc import Iterable

from dbn.formats.parameters import recorded
from dbn.model.network import Finding, Network

KIND_NAMES = {
    "gaussian": "Gaussian",
    "conditional_gaussian": "conditional Gaussian",
    "table": "table",
    "noisy_or": "noisy-OR",
}


def counted(count: float, noun: str, plural: str = "") -> str:
    return f"{amount(count)} {noun if count == 1 else plural or noun + 's'}"


def amount(count: float | None) -> str:
    """Rows are fractional where they are weighted or expected."""
    if count is None:
        return ""
    return f"{count:,.0f}" if count >= 99.95 else f"{count:.3g}"


def number(value: float, digits: int = 6) -> str:
    return f"{value + 0.0:.{digits}g}"


def shape(network: Network) -> str:
    kinds = Counter(KIND_NAMES[node.kind] for node in network.nodes.values())
    edges = counted(sum(len(node.parents) for node in network.nodes.values()), "edge")
    hidden = f", {len(network.hidden):,} of them hidden" * bool(network.hidden)
    if len(kinds) == 1:
        return f"{counted(len(network.nodes), f'{next(iter(kinds))} node')}{hidden}, {edges}."
    parts = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
    return f"{len(network.nodes):,} nodes ({parts}){hidden}, {edges}."


def origin(network: Network) -> str:
    """How the model was fitted; nothing for one written by hand."""
    rows = recorded(network, "rows")
    if rows is None:
        return ""
    ways = []
    if len(network.states) < len(network.nodes) and "method" in network.fit:
        ways.append(f"method {network.fit['method']}")
    if network.states and (prior := recorded(network, "options", "prior", kind=str)):
        ways.append(f"prior {prior}")
    if (steps := recorded(network, "em", "steps")) is not None:
        ending = "converged" if recorded(network, "em", "converged") else "not converged"
        ways.append(f"EM {ending} after {counted(steps, 'step')}")
    work = []
    read, listed = recorded(network, "files_read"), recorded(network, "inputs", "files")
    if read is not None and listed and read < listed:
        work.append(f"{amount(read)} of {counted(listed, 'file')} read")
    elif read:
        work.append(f"{counted(read, 'file')} read")
    if (passes := recorded(network, "passes")) is not None:
        work.append(counted(passes, "pass", "passes"))
    if (seconds := recorded(network, "seconds")) is not None:
        work.append(f"{seconds:,.{2 if seconds < 10 else 0}f} s")
    how = f" ({', '.join(ways)})" * bool(ways) + f": {', '.join(work)}" * bool(work)
    return f"Fitted to {counted(rows, 'row')}{how}."


def accuracy(network: Network) -> str:
    claim = recorded(network, "accuracy", kind=dict)
    if claim is None:
        return ""
    kl, tv, confidence = (recorded(network, "accuracy", key) for key in ("kl", "tv", "confidence"))
    if None in (kl, tv, confidence):
        return _sentence(f"No accuracy is claimed. {_sentence(claim.get('reason') or '')}")
    assumed = f" This assumes that {claim['assumes']}" if claim.get("assumes") else ""
    return _sentence(
        f"With {confidence:.0%} confidence, sampling error is at most KL {kl:.3g} "
        f"(total variation {tv:.3g}).{assumed}"
    )


def findings_by_kind(findings: Iterable[Finding]) -> dict[str, list[Finding]]:
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.kind, []).append(finding)
    return groups


def printable(text: str) -> str:
    """Control characters spelt out, so that a name cannot steer a terminal or break a line."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _sentence(text: object) -> str:
    words = str(text).strip().rstrip(".")
    return words and f"{words[0].upper()}{words[1:]}."
