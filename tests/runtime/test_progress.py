"""A job tells how far it is while it runs."""

import logging
import time

import pytest

from dbn.runtime.session import connect


@pytest.mark.parametrize("where", ["threads", "cluster"])
def test_progress_rises_through_the_middle_of_a_job(where, cluster, caplog):
    with (
        caplog.at_level(logging.DEBUG, "dbn.runtime.progress"),
        connect(cluster if where == "cluster" else where) as runtime,
    ):
        runtime.map(time.sleep, [0.02] * 200, "Sleeping")
    done = [record.progress[0] for record in caplog.records if hasattr(record, "progress")]
    assert done == sorted(done)
    assert (done[0], done[-1]) == (0, 200)
    assert any(0 < count < 200 for count in done)
