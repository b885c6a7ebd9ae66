import dataclasses
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from dbn.stats import census
from dbn.stats.census import Census
from dbn.stats.passes import Keyed
from dbn.stats.sample import Glimpse
from dbn.storage import summaries
from dbn.storage.location import Location
from dbn.storage.summaries import DamagedStateError, digest, dumps, loads

CENSUS = Census(3, 2.5, {"kind": ("a", 1, 2.5, False)}, frozenset({"x", "y", "z"}))

plain = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary()
values = st.recursive(
    plain,
    lambda inner: (
        st.lists(inner)
        | st.lists(inner).map(tuple)
        | st.dictionaries(st.text() | st.tuples(st.integers(), st.text()), inner).map(Keyed)
    ),
    max_leaves=10,
)


@given(values)
def test_values_come_back_with_their_types(value):
    assert repr(loads(dumps(value))) == repr(value)


@given(arrays(st.sampled_from(["f8", "i2", "u8", "?"]), array_shapes(min_dims=0, min_side=0)))
def test_arrays_come_back_in_any_memory_order(array):
    views = [array, array.T, array[::2]] if array.ndim else [array]
    for stored, back in zip(views, loads(dumps(views)), strict=True):
        np.testing.assert_array_equal(back, stored, strict=True)
        assert back.flags.writeable


def test_every_flipped_byte_and_every_truncation_is_noticed():
    content = dumps([CENSUS, np.arange(3.0)])
    for at in range(len(content)):
        for damaged in (content[:at], content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]):
            with pytest.raises(DamagedStateError):
                loads(damaged)


def test_a_file_under_another_name_is_damage(tmp_path):
    summaries.write(Location.of(tmp_path / "one"), CENSUS)
    assert summaries.read(Location.of(tmp_path / "one")) == CENSUS
    (tmp_path / "one").rename(tmp_path / "other")
    for name, why in (("one", "missing"), ("other", "damaged")):
        with pytest.raises(DamagedStateError, match=why):
            summaries.read(Location.of(tmp_path / name))


@pytest.mark.parametrize("change", ["renamed", "field added", "field removed"])
def test_a_class_that_has_changed_is_refused(monkeypatch, change):
    content = dumps(CENSUS)
    fields = [field.name for field in dataclasses.fields(Census)]
    fields = fields[1:] if change == "field removed" else [*fields, ("skipped", int, 0)]
    changed = dataclasses.make_dataclass("Census", fields)
    changed.__module__ = census.__name__
    monkeypatch.setattr(census, "Census", None if change == "renamed" else changed)
    with pytest.raises(DamagedStateError, match="another version of dbn"):
        loads(content)


def test_only_classes_of_the_mathematics_are_built():
    with pytest.raises(DamagedStateError):
        loads(dumps(Location("/anywhere")))


@pytest.mark.parametrize("value", [{1}, len, np.array([{}])])
def test_what_would_need_pickle_is_refused(value):
    with pytest.raises(TypeError, match="cannot hold"):
        dumps(value)


def test_sampled_rows_are_stored_only_on_request():
    glimpse = Glimpse("rows")
    assert loads(dumps(glimpse)) == Glimpse(None)
    assert loads(dumps(glimpse, whole=True)) == glimpse


def test_a_digest_is_the_same_in_another_process():
    value = "{'a': frozenset('abcdefgh')}"
    code = f"from dbn.storage.summaries import digest; print(digest({value}))"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert printed.strip() == digest({"a": frozenset("hgfedcba")}) != digest({"a": frozenset("a")})
