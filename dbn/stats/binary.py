"""Which of a two-state column's states is the active one, as noisy-OR needs to know."""

from dbn.errors import InputError, listing
from dbn.stats.block import State, States

_WORDS = (
    ("0", "1"),
    ("no", "yes"),
    ("n", "y"),
    ("false", "true"),
    ("f", "t"),
    ("absent", "present"),
    ("off", "on"),
    ("negative", "positive"),
    ("neg", "pos"),
    ("inactive", "active"),
)
_PAIRS: tuple[States, ...] = (
    (0, 1),
    *(
        (spell(inactive), spell(active))
        for inactive, active in _WORDS
        for spell in (str.lower, str.upper, str.capitalize)
    ),
)


def binary_states(column: str, seen: States) -> States:
    """The inactive and the active state, given one or both of them in any order."""
    if len(seen) > 2:
        raise InputError(
            f"Column {column!r} is in a noisy-OR family, so it must have two states, but it has "
            f"{listing(seen)}. Recode it, or make the node a table."
        )
    for pair in _PAIRS:
        if all(state in pair for state in seen):
            return tuple(_typed_like(state, seen) for state in pair)
    raise InputError(
        f"Column {column!r} is in a noisy-OR family, and its values ({listing(seen)}) do not say "
        "which state is active. Declare them in a TOML graph, the active one last: "
        'states = ["healthy", "ill"].'
    )


def _typed_like(state: State, seen: States) -> State:
    """0 and 1 also stand for booleans and floats."""
    return type(seen[0])(state) if seen else bool(state)
