"""The model that Python callers get: a network that displays and converts itself."""

import json
from typing import TYPE_CHECKING, Any

from dbn.formats import digraph, model_json
from dbn.formats.parameters import NUMBER_COLUMNS, parameter_columns
from dbn.model.network import Network
from dbn.report import tables, text

if TYPE_CHECKING:
    import networkx
    import pandas

_PREVIEW_PARAMETERS = 40


class Model(Network):
    """A Bayesian network: `nodes` holds the parameters, `findings` and `fit` the run's record."""

    @classmethod
    def of(cls, network: Network) -> "Model":
        if isinstance(network, cls):
            return network
        return cls(network.nodes, network.hidden, network.findings, network.fit)

    def __repr__(self) -> str:
        return text.describe(self, most=_PREVIEW_PARAMETERS)

    def _repr_html_(self) -> str:
        return tables.notebook_table(self, most=_PREVIEW_PARAMETERS)

    def to_dict(self) -> dict[str, Any]:
        """What `model.json` holds."""
        document: dict[str, Any] = json.loads(model_json.dumps(self))
        return document

    def to_pandas(self) -> "pandas.DataFrame":
        """One row for each parameter, as in `parameters.parquet`."""
        import pandas

        frame = pandas.DataFrame(parameter_columns(self))
        return frame.astype(dict.fromkeys(NUMBER_COLUMNS, float))

    def to_networkx(self) -> "networkx.DiGraph[str]":
        """The graph, with each node's type and states, and coefficients or strengths on edges."""
        return digraph.to_networkx(self)
