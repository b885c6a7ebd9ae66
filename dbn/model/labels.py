"""Match states by label. BIF files and command lines hold only text, where models keep types."""

from collections.abc import Sequence

from dbn.stats.block import MISSING, State


def match_states(wanted: Sequence[State], known: Sequence[State]) -> list[int]:
    """The position among the `known` states of each one wanted, or MISSING.

    An equal state is taken first; failing that, 1 matches "1", and True matches "true" or "TRUE".
    """
    equal = {state: code for code, state in enumerate(known)}
    taken = {equal[state] for state in wanted if state in equal}
    by_text = {_text(state): code for code, state in enumerate(known) if code not in taken}
    return [
        equal[state] if state in equal else by_text.pop(_text(state), MISSING) for state in wanted
    ]


def _text(state: State) -> str:
    text = str(state)
    return text.lower() if text.lower() in ("true", "false") else text.removesuffix(".0")
