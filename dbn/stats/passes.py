"""The contract between the mathematics and the runtime.

A *pass* maps each block to a *summary*, and summaries merge. An *estimator* is a generator on the
driver: it yields a pass, is sent the summary of all the rows, and at last returns its result.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from typing import Any, Generic, Protocol, Self, TypeVar

from dbn.stats.block import Block


class Summary(Protocol):
    """What a pass keeps of some rows; its size does not grow with their number.

    A summary is a dataclass of arrays, numbers, strings, tuples, dicts and other such dataclasses,
    so that it can be stored without pickling.
    """

    def merge(self, other: Self) -> Self:
        """The summary of the rows of both. Associative, and changes neither."""


S = TypeVar("S", bound=Summary)
Key = TypeVar("Key")
Result = TypeVar("Result")


class Pass(ABC, Generic[S]):
    """A frozen, picklable question about the rows."""

    @abstractmethod
    def summarize(self, block: Block) -> S:
        """Answer for one block, which has at least one row."""

    @property
    def mixed_blocks(self) -> int:
        """If not 0, the rows must first be dealt at random into this many blocks."""
        return 0

    @property
    def storable(self) -> bool:
        """Whether one file's summary is small, and holds whatever the other files are."""
        return False


Estimator = Generator[Pass[Any], Any, Result]


@dataclass(frozen=True)
class Keyed:
    """Summaries by key. A key that one side lacks had no rows there."""

    parts: Mapping[Any, Any]

    def merge(self, other: "Keyed") -> "Keyed":
        parts = dict(self.parts)
        for key, part in other.parts.items():
            parts[key] = parts[key].merge(part) if key in parts else part
        return Keyed(parts)

    def __getitem__(self, key: Any) -> Any:
        return self.parts[key]


@dataclass(frozen=True)
class Bundle(Pass[Keyed]):
    """Several passes served by one scan."""

    passes: Mapping[Any, Pass[Any]]

    def summarize(self, block: Block) -> Keyed:
        return Keyed({key: each.summarize(block) for key, each in self.passes.items()})

    @property
    def mixed_blocks(self) -> int:
        return max((each.mixed_blocks for each in self.passes.values()), default=0)

    @property
    def storable(self) -> bool:
        return all(each.storable for each in self.passes.values())


def ask(question: Pass[S]) -> Estimator[S]:
    """Yield one pass: `summary = yield from ask(question)` keeps the summary's type."""
    summary: S = yield question
    return summary


def together(estimators: Mapping[Key, Estimator[Result]]) -> Estimator[dict[Key, Result]]:
    """Advance estimators in lockstep, so that they cost the scans of the slowest."""
    results: dict[Key, Result] = {}
    answers: Mapping[Key, Any] = dict.fromkeys(estimators)
    while True:
        asked = {}
        for key, answer in answers.items():
            try:
                asked[key] = estimators[key].send(answer)
            except StopIteration as finished:
                results[key] = finished.value
        if not asked:
            return {key: results[key] for key in estimators}
        answers = (yield from ask(Bundle(asked))).parts


def resume(estimator: Estimator[Result], answer: Any) -> Estimator[Result]:
    """The rest of an estimator whose first pass was taken with `next` and answered elsewhere."""
    try:
        while True:
            answer = yield estimator.send(answer)
    except StopIteration as finished:
        result: Result = finished.value
        return result


def drive(estimator: Estimator[Result], answer: Callable[[Pass[Any]], Any]) -> Result:
    """Run an estimator to its end, answering each of its passes."""
    try:
        question = next(estimator)
        while True:
            question = estimator.send(answer(question))
    except StopIteration as finished:
        result: Result = finished.value
        return result


def run_on(block: Block, estimator: Estimator[Result]) -> Result:
    """Run an estimator on rows that are at hand, such as a sample."""
    return drive(estimator, lambda question: question.summarize(block))
