import itertools
import os
import random
import shutil
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

import dbn
from dbn.runtime import incremental
from dbn.stats import moments
from dbn.storage import dataset
from dbn.storage.location import Location
from jobs.faults.audit import same

GRAPH = "[colour][a|colour][b|a][flag|colour]"


def rows(seed, count=40):
    """Each file has a slope of its own, and only some of the colours."""
    random = np.random.default_rng(seed)
    a = random.normal(size=count)
    colours = random.choice(["red", "green", "blue", "grey"], 2, replace=False)
    b = random.normal() * a + random.normal(size=count)
    flags, weights = random.random(count) < 0.5, random.integers(1, 4, count)
    return pd.DataFrame(
        {"a": a, "b": b, "colour": random.choice(colours, count), "flag": flags, "w": weights}
    )


def write(path, frame, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    frame.to_parquet(path, **options)


def assert_fresh(model, data, graph=GRAPH, **options):
    assert same(model.to_dict()["nodes"], dbn.fit(data, graph, **options).to_dict()["nodes"])


def why(model):
    return " ".join(finding.message for finding in model.findings if finding.kind == "incremental")


class Crash(BaseException):
    """No handler catches it, so nothing tidies up: the process might as well be dead."""


@contextmanager
def crash_after(changes):
    """Let this many writes and deletes happen, and none after them."""
    counter = itertools.count()

    def guarded(original):
        def change(*arguments, **options):
            if next(counter) >= changes:
                raise Crash
            return original(*arguments, **options)

        return change

    with pytest.MonkeyPatch.context() as patch, suppress(Crash):
        for name in ("write", "remove", "remove_file"):
            patch.setattr(Location, name, guarded(getattr(Location, name)))
        yield


class Lake(RuleBasedStateMachine):
    """Whatever happens to the files and the state, the next run equals a fresh fit."""

    seeds = st.integers(0, 2**32)

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.data, self.out = self.folder / "data", self.folder / "out"
        self.frames, self.since, self.names = {}, 0, itertools.count()
        self.summarized = set()  # None where the state is unknown.
        # Small tasks, so that some files share a segment and others span several.
        self.patch = pytest.MonkeyPatch()
        self.patch.setattr(dataset, "_TASK_BYTES", (2**16, 2**16))
        self.patch.setattr(dataset, "_OPENING_BYTES", 2**14)
        self.patch.setattr(incremental, "_SPARE_SEGMENTS", 0)
        self.put(self.data / "day=9" / "last.parquet", 0)

    def teardown(self):
        try:
            self.fit()
        finally:
            self.patch.undo()
            shutil.rmtree(self.folder, ignore_errors=True)

    def put(self, path, seed, count=40):
        self.frames[path] = rows(seed, count)
        write(path, self.frames[path], row_group_size=1000)
        if self.summarized:
            self.summarized.discard(path)

    def run(self):
        window = f"day>={self.since}"
        return dbn.fit(self.data, GRAPH, out=self.out, incremental=True, filter=window)

    @rule(
        day=st.integers(0, 3),
        seed=seeds,
        counts=st.lists(st.sampled_from([0, 40, 40, 6000]), max_size=4),
    )
    def add(self, day, seed, counts):
        for at, count in enumerate(counts):
            self.put(self.data / f"day={day}" / f"{next(self.names)}.parquet", seed + at, count)

    @rule(seed=seeds)
    def rewrite(self, seed):
        self.put(random.Random(seed).choice(list(self.frames)), seed)

    @precondition(lambda self: len(self.frames) > 1)
    @rule(seed=seeds)
    def delete(self, seed):
        path = random.Random(seed).choice(list(self.frames)[1:])
        path.unlink()
        del self.frames[path]

    @rule(since=st.integers(0, 3))
    def move_window(self, since):
        self.since = since

    @rule(changes=st.integers(0, 9))
    def crash(self, changes):
        self.summarized = None
        with crash_after(changes):
            self.run()

    @rule(seed=seeds)
    def damage(self, seed):
        if stored := sorted(self.out.glob("_state/**/[!.]*[rls]")):
            path, self.summarized = random.Random(seed).choice(stored), None
            if path.is_file():
                path.write_bytes(path.read_bytes()[: seed % 200]) if seed % 2 else path.unlink()

    @rule()
    def fit(self):
        model = self.run()
        inside = {path for path in self.frames if int(path.parent.name[4:]) >= self.since}
        everything = pd.concat(self.frames[path] for path in inside if len(self.frames[path]))
        assert model.fit["rows"] == len(everything)
        slope, _ = np.polyfit(everything["a"], everything["b"], 1)
        assert model.nodes["b"].coefficients == pytest.approx([slope], rel=1e-9)
        assert_fresh(model, everything)
        if self.summarized is not None and not why(model):
            assert model.fit["files_read"] == len(inside - self.summarized)
        self.summarized = inside


TestLake = Lake.TestCase
TestLake.settings = settings(max_examples=12, stateful_step_count=25)


@pytest.fixture
def lake(tmp_path):
    for number in range(6):
        write(tmp_path / "data" / f"{number}.parquet", rows(number))
    return tmp_path / "data"


def refit(lake, graph=GRAPH, **options):
    return dbn.fit(lake, graph, out=lake.parent / "out", incremental=True, **options)


NOISY_OR = '[nodes.up]\n[nodes.flag]\nparents = ["up"]\ntype = "noisy_or"\n'


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"weights": "w"},
        {"missing": "skip"},
        {"no_intercept": True},
        {"filter": "a>-1"},
        {"noisy": 1},
    ],
    ids=str,
)
def test_a_rerun_opens_only_new_files_and_is_exact(lake, options):
    options, graph = dict(options), GRAPH
    if options.pop("noisy", False):
        (graph := lake.parent / "graph.toml").write_text(NOISY_OR)

    def put(number):
        frame = rows(number).assign(up=lambda frame: frame["a"] > 0)
        if "missing" in options:
            frame.loc[::7, "a"] = np.nan
        write(lake / f"{number}.parquet", frame)

    for number in range(6):
        put(number)
    assert refit(lake, graph, **options).fit["files_read"] == 6
    assert refit(lake, graph, **options).fit["files_read"] == 0
    put(6)
    (lake / "3.parquet").unlink()
    model = refit(lake, graph, **options)
    assert (model.fit["files_read"], model.fit["files_forgotten"], why(model)) == (1, 1, "")
    assert_fresh(model, lake, graph, **options)


def test_a_rewrite_of_the_same_size_and_date_is_noticed(lake):
    path, plain = lake / "0.parquet", {"compression": None, "use_dictionary": False}
    write(path, rows(0), **plain)
    refit(lake)
    before = path.stat()
    write(path, rows(0).assign(b=lambda frame: -frame["b"]), **plain)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert_fresh(refit(lake), lake)


@pytest.mark.parametrize(
    ("graph", "options", "reason"),
    [
        ("[colour][b|colour][a|b][flag|colour]", {}, "the graph"),
        (GRAPH, {"weights": "w"}, "the option 'weights' changed"),
        (GRAPH, {"no_intercept": True}, "the option 'intercept' changed"),
        (GRAPH, {"filter": "a>0"}, "a filter on rows changed"),
    ],
)
def test_a_change_of_the_job_rebuilds_and_says_why(lake, graph, options, reason):
    refit(lake)
    model = refit(lake, graph, **options)
    assert reason in why(model)
    assert model.fit["files_read"] == 6
    assert_fresh(model, lake, graph, **options)
    assert refit(lake, graph, **options).fit["files_read"] == 0
    assert len(list(lake.parent.glob("out/_state/segments/*"))) == 2


@pytest.mark.parametrize(("name", "reason"), [("ledger", "damaged"), ("*.total", "missing")])
def test_damaged_state_rebuilds_and_says_why(lake, name, reason):
    refit(lake)
    (path,) = lake.parent.glob(f"out/_state/**/{name}")
    path.unlink() if reason == "missing" else path.write_bytes(b"")
    model = refit(lake)
    assert reason in why(model)
    assert_fresh(model, lake)
    assert refit(lake).fit["files_read"] == 0


def test_state_of_another_form_rebuilds_and_says_why(lake, monkeypatch):
    refit(lake)
    monkeypatch.setattr(incremental, "STATE_FORMAT", incremental.STATE_FORMAT + 1)
    assert "the form in which dbn keeps summaries changed" in why(refit(lake))
    write(lake / "6.parquet", rows(6))
    moments.Moments.__name__ = "FormerMoments"
    try:
        refit(lake)
    finally:
        moments.Moments.__name__ = "Moments"
    model = refit(lake)
    assert "another version of dbn stored a different kind of FormerMoments" in why(model)
    assert_fresh(model, lake)


@pytest.mark.parametrize("options", [{"method": "cauchy"}, {"variance": "mad"}, {}], ids=str)
def test_fits_of_several_passes_read_again_and_say_so(lake, options):
    if not options:
        write(lake / "gaps.parquet", rows(9).assign(a=np.nan))
    refit(lake, "[a][b|a]", **options)
    write(lake / "6.parquet", rows(6))
    model = refit(lake, "[a][b|a]", **options)
    assert "Every file was read" in why(model)
    assert model.fit["files_read"] == len(list(lake.iterdir()))
    assert_fresh(model, lake, "[a][b|a]", **options)


def test_segments_do_not_pile_up(lake):
    for night in range(6, 30):
        write(lake / f"{night}.parquet", rows(night))
        model = refit(lake, "[a][b|a]")
    assert model.fit["files_read"] == 1
    assert len(list(lake.parent.glob("out/_state/segments/*.total"))) < 15
    assert_fresh(model, lake, "[a][b|a]")


def test_the_state_holds_no_rows(lake):
    refit(lake)
    stored = b"".join(path.read_bytes() for path in lake.parent.glob("out/_state/segments/*"))
    assert stored
    assert not any(value.tobytes() in stored for value in rows(0)["a"].to_numpy())


def test_on_a_cluster_and_a_bucket(s3, s3_store, cluster):
    def fit():
        return dbn.fit(f"{s3}/data", GRAPH, out=f"{s3}/out", incremental=True, scheduler=cluster)

    for number in range(3):
        s3_store.pipe_file(f"{s3}/data/{number}.parquet", rows(number).to_parquet())
    fit()
    s3_store.pipe_file(f"{s3}/data/1.parquet", rows(7).to_parquet())
    model = fit()
    assert model.fit["files_read"] == 1
    assert_fresh(model, f"{s3}/data")


def test_it_needs_files_and_an_output(lake):
    for data, out in ((lake, None), (rows(0), lake.parent / "out")):
        with pytest.raises(dbn.InputError, match="An incremental fit needs"):
            dbn.fit(data, GRAPH, out=out, incremental=True)
