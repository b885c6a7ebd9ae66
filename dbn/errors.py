"""The two ways a job fails: by what it was given, or by what it ran on."""

import difflib
import unicodedata
from collections.abc import Iterable


class DbnError(Exception):
    """A failure whose message says where, what was found and what to do."""


class InputError(DbnError):
    """The data, graph, model or options are wrong, so a retry is useless."""


class InfrastructureError(DbnError):
    """Storage or the cluster failed, so a retry may help."""


class ChangedInputError(InfrastructureError):
    """A file changed after it was listed. Only a new run, with a new listing, can help."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence, led by a space, that offers the known name nearest to `word`; or nothing."""
    by_folded = {name.casefold(): name for name in known}
    if not word.isascii():
        for form in ("NFC", "NFD"):
            twin = unicodedata.normalize(form, word)
            if twin != word and by_folded.get(twin.casefold()) == twin:
                return (
                    f" Did you mean {twin!r}? It looks the same, but encodes its accents another "
                    f"way ({twin!a}, not {word!a}). Copy that spelling."
                )
    nearest = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def listing(names: Iterable[object], most: int = 8) -> str:
    """Quoted names for a message, cut short so that a huge graph still gives a readable one."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest
