"""From paths, folders and globs to the list of data files. No file is opened."""

import glob
import logging
import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from urllib.parse import unquote

from fsspec.implementations.local import LocalFileSystem

from dbn.errors import InputError, listing
from dbn.stats.block import State
from dbn.storage.failures import retrying, storage_errors
from dbn.storage.location import Location

logger = logging.getLogger(__name__)

MAX_FILES = 2_000_000

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# Hive and Trino write files with no suffix, and Spark some that end in a counter.
_PARQUET_NAME = re.compile(r"[^.]*|.*\.(parquet|parq|pq|pqt|c\d+)|.*\.parquet\.(gzip|snappy|zstd)")
_TABLE_LOG = re.compile(r"(^|/)(_delta_log/|\.hoodie/|metadata/[^/]*\.metadata\.json$)")


@dataclass(frozen=True)
class DataFile:
    location: Location
    name: str
    """The path below the folder that all the inputs share."""
    size: int
    version: str
    """Changes whenever the file is rewritten."""
    partition: Mapping[str, State | None] = field(default_factory=dict)

    @property
    def is_versioned(self) -> bool:
        """False where the store tells only the size, which a rewrite may keep."""
        return not self.version.endswith(" None None")


def version_of(info: Mapping[str, Any]) -> str:
    """An object's entity tag; for a file, its size and times of change."""
    for key in ("ETag", "etag"):
        if info.get(key):
            return str(info[key]).strip('"')
    return " ".join(str(info.get(key)) for key in ("size", "mtime", "created"))


def list_files(inputs: Sequence[Location], exclude: Sequence[Location] = ()) -> list[DataFile]:
    """The non-empty data files of all the inputs, each once, in order of their URL.

    `exclude` names files and folders to pass over, such as the job's own output.
    """
    found = {url: info for at in inputs for url, info in retrying(partial(_find, at)).items()}
    prefixes = tuple(f"{location.url}/" for location in exclude)
    found = {url: info for url, info in found.items() if not f"{url}/".startswith(prefixes)}
    if not found:
        raise InputError(
            f"No Parquet files in {listing(map(str, inputs))}. Give a file, a folder or a glob; "
            "empty files, and names that start with '_' or '.', are passed over."
        )
    if len(found) > MAX_FILES:
        raise InputError(
            f"The input has {len(found):,} files, and the limit is {MAX_FILES:,}. Compact them."
        )
    first, last = min(found), max(found)
    folders = (first[: at + 1] for at, letter in enumerate(first) if letter == "/")
    root = max((len(folder) for folder in folders if last.startswith(folder)), default=0)
    files = [
        DataFile(Location(url), _name(url, root), info["size"], version_of(info))
        for url, info in sorted(found.items())
    ]
    return _with_partitions(files)


def _name(url: str, root: int) -> str:
    """Findings show it, and the query of a web address may be a signature."""
    return url[root:].partition("?")[0] if url.startswith(("http:", "https:")) else url[root:]


def _find(location: Location) -> dict[str, Mapping[str, Any]]:
    store, path = location.open_store()
    with storage_errors(location):
        if glob.has_magic(path) and not store.exists(path):
            root = posixpath.dirname(re.split(r"[*?[]", path)[0])
            matches = store.glob(path, detail=True)
        else:
            root, matches = path, {path: store.info(path)}
        entries = _expand(store, matches)
    # Keep what the user wrote before the path, such as a host, which the store's names drop.
    prefix, within, _ = location.url.rpartition(root)
    urls = {name: prefix + name if within else store.unstrip_protocol(name) for name in entries}
    below = {name: name[len(root) :].lstrip("/") for name in entries}
    if any(_TABLE_LOG.search(name) for name in below.values()):
        raise InputError(
            f"{location}: this is a Delta, Hudi or Iceberg table, whose folder also holds deleted "
            "rows. Give the list of its current files, or export it as plain Parquet."
        )
    visible = [name for name, info in entries.items() if info["size"] and _visible(below[name])]
    parquet = [n for n in visible if _PARQUET_NAME.fullmatch(posixpath.basename(n).lower())]
    if parquet and len(parquet) < len(visible):
        others = listing(below[name] for name in sorted(set(visible) - set(parquet)))
        logger.info("%s: passing over files that are not named as Parquet: %s", location, others)
    return {urls[name]: entries[name] for name in parquet or visible}


def _expand(store: Any, matches: Mapping[str, Any]) -> dict[str, Any]:
    """The files among the matches and below them, through symbolic links too."""
    entries: dict[str, Any] = {}
    for name, info in matches.items():
        if info.get("islink"):
            info = store.info(name)
        if info["type"] != "directory":
            entries[name] = info
        elif info.get("islink") or posixpath.dirname(name) not in matches:
            entries |= _expand(store, store.find(name, detail=True, **_strictly(store)))
    return entries


def _strictly(store: Any) -> dict[str, str]:
    """A local walk would otherwise pass over a folder that it may not read."""
    return {"on_error": "raise"} if isinstance(store, LocalFileSystem) else {}


def _visible(relative: str) -> bool:
    """Writers mark their bookkeeping and unfinished work with a leading '_' or '.'."""
    return not any(
        part.startswith(".") or (part.startswith("_") and "=" not in part) or "$folder$" in part
        for part in relative.split("/")
    )


def _with_partitions(files: list[DataFile]) -> list[DataFile]:
    """Read the `name=value` folders. A column's type is the narrowest that fits all its values."""
    folders = [posixpath.dirname(file.location.url) for file in files]
    texts = {
        folder: {
            unquote(part.partition("=")[0]): unquote(part.partition("=")[2])
            for part in folder.split("/")
            if "=" in part
        }
        for folder in dict.fromkeys(folders)
    }
    typed = {
        name: _typed({keys[name] for keys in texts.values() if name in keys})
        for name in {name for keys in texts.values() for name in keys}
    }
    partitions = {
        folder: {name: typed[name].get(text) for name, text in keys.items()}
        for folder, keys in texts.items()
    }
    return [
        replace(file, partition=partitions[folder]) if typed else file
        for file, folder in zip(files, folders, strict=True)
    ]


def _typed(texts: set[str]) -> Mapping[str, State]:
    texts = texts - {_NULL_PARTITION}
    if all(re.fullmatch(r"-?\d{1,18}", text) for text in texts):
        return {text: int(text) for text in texts}
    if all(re.fullmatch(r"-?\d+(\.\d+)?([eE][-+]?\d+)?", text) for text in texts):
        return {text: float(text) for text in texts}
    if all(text.lower() in ("true", "false") for text in texts):
        return {text: text.lower() == "true" for text in texts}
    return {text: text for text in texts}
