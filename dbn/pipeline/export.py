"""`export`: a model in another tool's format."""

from dbn.errors import InputError, listing, suggestion
from dbn.formats import bif, dot, pgmpy_json
from dbn.model.network import Network
from dbn.pipeline.load import load, locate
from dbn.storage.location import Location, Url

_WRITERS = {"pgmpy": pgmpy_json.write_model, "bif": bif.write_model, "dot": dot.write_graph}


def export(model: Url | Network, to: str, out: Url | None = None) -> str:
    """The model as pgmpy's Gaussian JSON, BIF or DOT; also written to `out`, if that is given."""
    if to not in _WRITERS:
        raise InputError(
            f"Cannot export to {to!r}. The formats are {listing(_WRITERS)}."
            + suggestion(str(to), _WRITERS)
        )
    text = _WRITERS[to](load(model))
    if out is not None:
        target = Location.of(out)
        _protect(target, model)
        target.write(text.encode())
    return text


def _protect(target: Location, model: Url | Network) -> None:
    """An export holds less than the model, so it must not take the place of one."""
    is_source = not isinstance(model, Network) and target == locate(model)
    if is_source or b'"dbn-model"' in (target.read_if_present() or b""):
        raise InputError(f"{target}: the export would replace a model. Choose another --out.")
