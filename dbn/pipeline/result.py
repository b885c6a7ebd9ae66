"""What a command finds, for Python callers."""

from typing import Any


class Result(dict[str, Any]):
    """The object that `--json` prints. Its keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"{type(self).__name__} has no {name!r}, only {list(self)}")
        return self[name]
