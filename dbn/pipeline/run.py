"""`dbn.run`: a fit described by a job file."""

import os
import posixpath
import re
from typing import Any

from dbn.errors import InputError
from dbn.formats.fields import decode, located, parse_toml
from dbn.formats.reading import is_inline_graph
from dbn.pipeline.fit import fit
from dbn.pipeline.model import Model
from dbn.pipeline.options import FitOptions
from dbn.storage.location import Location, Url

MAX_JOB_BYTES = 16 * 2**20

_VARIABLE = re.compile(r"\$\$|\$\{(?:(\w+)(?::-([^{}]*))?\})?")
_REQUIRED = ("data", "graph", "out")


def run(job: Url) -> Model:
    """Fit as a TOML file says. Its keys are the arguments of `fit`.

    `${NAME}` and `${NAME:-default}` in a value come from the environment. A relative path starts
    from the job file's folder.
    """
    location = Location.of(job)
    if location.size() > MAX_JOB_BYTES:
        raise InputError(
            f"{location}: a job file has at most {MAX_JOB_BYTES >> 20} MB. Check the path."
        )
    content = location.read()
    with located(location):
        document = parse_toml(decode(content))
        options = {key.replace("-", "_"): _expand(value) for key, value in document.items()}
        data, graph, out = (options.pop(key, None) for key in _REQUIRED)
        FitOptions.parse(options)
        inputs = data if isinstance(data, list) else [data]
        for key, values in zip(_REQUIRED, (inputs, [graph], [out]), strict=True):
            if not values or not all(isinstance(value, str) and value for value in values):
                raise InputError(f'{key!r} needs a path or URL, as in {key} = "path".')
    graph = graph if is_inline_graph(graph) else _beside(location, graph)
    inputs = [_beside(location, path) for path in inputs]
    return fit(inputs, graph, out=_beside(location, out), **options)


def _expand(value: Any) -> Any:
    """Variables are filled in after parsing, so their text can never become TOML."""
    if isinstance(value, list):
        return [_expand(each) for each in value]
    return _VARIABLE.sub(_variable, value) if isinstance(value, str) else value


def _variable(match: re.Match[str]) -> str:
    name, default = match.groups()
    if match[0] == "$$":
        return "$"
    if name is None:
        raise InputError(
            f"cannot read the variable in {match.string!r}. Write ${{NAME}} or "
            "${NAME:-default}, and $$ for a dollar sign."
        )
    value = os.environ.get(name) or default
    if value is None:
        raise InputError(
            f"the environment variable {name} is not set, or is empty. Set it, or write "
            f"${{{name}:-default}}."
        )
    return value


def _beside(job: Location, path: str) -> str:
    if "://" in path or path.startswith(("/", "~")):
        return path
    scheme, separator, rest = job.url.rpartition("://")
    return scheme + separator + posixpath.normpath(posixpath.join(posixpath.dirname(rest), path))
