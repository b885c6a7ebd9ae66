"""Draw rows from a model: into Parquet shards on Dask, or into a DataFrame."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from dbn.errors import InputError
from dbn.formats import model_json
from dbn.model.damage import Damage, sample_damaged
from dbn.model.graph import MAX_NODES
from dbn.model.network import Network
from dbn.model.random_networks import DEGREE, NODES, random_graph, random_tree
from dbn.model.sampling import columns_of, intervene, sample
from dbn.pipeline.arguments import number_between, whole_number
from dbn.pipeline.load import load
from dbn.pipeline.model import Model
from dbn.runtime.session import connect
from dbn.stats.block import Block, State, concatenate
from dbn.storage.location import Location, Url
from dbn.storage.output import Categories, OutputFolder, arrow_table

if TYPE_CHECKING:
    import pandas

TRUE_MODEL = "_model.json"
MAX_DEGREE = 100
MAX_FILES = 1_000_000
MAX_FILE_CELLS = 2**27
MAX_FRAME_CELLS = 2**29
_FILE_CELLS = 2**24
_FILE_ROWS = 2**18
_MOST_TASKS = 4096


def simulate(
    model: Url | Network | None = None,
    rows: int | None = None,
    out: Url | None = None,
    *,
    seed: int = 0,
    do: Mapping[str, State] | Iterable[str] = (),
    files: int | None = None,
    damage: str | None = None,
    random: str | None = None,
    nodes: int | None = None,
    degree: float | None = None,
    quiet_nodes: int | None = None,
    scheduler: Any = None,
) -> Any:
    """Write shards to `out` and return the model behind them; without `out`, return the rows.

    The options are those of `dbn simulate`, and `do` may be a mapping. The rows depend on the
    options alone, never on the scheduler.
    """
    rows, seed = whole_number("rows", rows, 1), whole_number("seed", seed, 0)
    network = _source(model, random, seed, nodes, degree, quiet_nodes)
    network = intervene(network, _interventions(do, network))
    if network.hidden == network.nodes.keys():
        raise InputError("Every node of the model is hidden, so there is no column to write.")
    harm = None if damage is None else Damage.parse(damage)
    draw = _Draw(network, rows, _count_files(rows, len(network.nodes), files), seed, harm)
    if out is None:
        return _frame(draw)

    folder = OutputFolder(Location.of(out), "simulate")
    tasks = min(draw.files, _MOST_TASKS)
    parts = [range(task, draw.files, tasks) for task in range(tasks)]
    with folder.writing(), connect(scheduler) as runtime:
        runtime.map(partial(_write, draw, folder), parts, "Simulating")
        folder.attach(TRUE_MODEL, model_json.dumps(network))
    return Model.of(network)


@dataclass(frozen=True)
class _Draw:
    network: Network
    rows: int
    files: int
    seed: int
    damage: Damage | None

    def block(self, part: int) -> Block:
        start, stop = (self.rows * at // self.files for at in (part, part + 1))
        if self.damage is None:
            return sample(self.network, stop - start, self.seed, start=start)
        return sample_damaged(
            self.network, self.damage, stop - start, self.seed, start=start, total=self.rows
        )

    def visible(self, block: Block) -> dict[str, Any]:
        columns, states = columns_of(block), self.network.states
        return {
            name: Categories(columns[name], states[name]) if name in states else columns[name]
            for name in self.network.nodes
            if name not in self.network.hidden
        }


def _write(draw: _Draw, folder: OutputFolder, parts: range) -> None:
    for part in parts:
        folder.write(part, draw.visible(draw.block(part)))


def _frame(draw: _Draw) -> "pandas.DataFrame":
    if (cells := draw.rows * len(draw.network.nodes)) > MAX_FRAME_CELLS:
        raise InputError(
            f"The rows hold {cells:,} values, and the limit for a DataFrame is "
            f"{MAX_FRAME_CELLS:,}. Give `out`, to write them as Parquet."
        )
    block = concatenate([draw.block(part) for part in range(draw.files)])
    return arrow_table(draw.visible(block)).to_pandas()


def _source(
    model: Url | Network | None, random: str | None, seed: int, nodes: Any, degree: Any, quiet: Any
) -> Network:
    if model is not None and (random, nodes, degree, quiet) == (None,) * 4:
        return load(model)
    if model is not None or not (random == "graph" or (random == "tree" and degree is None)):
        raise InputError(
            "Give either a model, or --random graph (with any of --nodes, --degree and "
            "--quiet-nodes), or --random tree (with --nodes or --quiet-nodes)."
        )
    nodes = whole_number("nodes", NODES if nodes is None else nodes, 1, MAX_NODES)
    quiet = whole_number("quiet-nodes", quiet or 0, 0, nodes)
    if random == "tree":
        return random_tree(nodes, seed, quiet)
    degree = number_between("degree", DEGREE if degree is None else degree, 0, MAX_DEGREE)
    return random_graph(nodes, degree, seed, quiet)


def _interventions(do: Mapping[str, State] | Iterable[str], network: Network) -> dict[str, State]:
    if isinstance(do, Mapping):
        return dict(do)
    values: dict[str, State] = {}
    for text in [do] if isinstance(do, str) else do:
        # Names and states may hold '=' themselves, so the split is where a node's name ends.
        splits = [(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == "="]
        if not splits:
            raise InputError(f"Cannot read --do {text!r}. Write NODE=VALUE.")
        name, value = next((split for split in splits if split[0] in network.nodes), splits[0])
        if values.setdefault(name, value) != value:
            raise InputError(f"--do sets {name!r} to two values. Keep one.")
    return values


def _count_files(rows: int, nodes: int, asked: int | None) -> int:
    """A file is drawn and written whole, so its size is what bounds a task's memory."""
    usual = math.ceil(rows / min(_FILE_ROWS, _FILE_CELLS // nodes))
    files = usual if asked is None else whole_number("files", asked, 1)
    if files > min(rows, MAX_FILES):
        raise InputError(
            f"The rows would be in {files:,} files, but each needs a row, and the limit is "
            f"{MAX_FILES:,} files. Give a smaller --files."
        )
    if files < (fewest := math.ceil(rows * nodes / MAX_FILE_CELLS)):
        raise InputError(
            f"A file holds at most {MAX_FILE_CELLS:,} values, so these rows need {fewest:,} files "
            f"and not {files:,}. Raise --files, or leave it out."
        )
    return files
