from dataclasses import replace

import pytest

from dbn.model.network import Finding
from dbn.report.page import render
from dbn.report.text import Screen, describe, summary
from tests.reference import every_kind, gaussian_chain


def test_the_summary_says_how_the_model_was_fitted():
    fit = {
        "method": "ls",
        "rows": 1200,
        "passes": 41,
        "files_read": 2,
        "inputs": {"files": 30},
        "options": {"prior": "none"},
        "em": {"steps": 40, "converged": False},
        "seconds": 1.234,
    }
    assert summary(replace(every_kind(), fit=fit)).splitlines()[1] == (
        "Fitted to 1,200 rows (method ls, prior none, EM not converged after 40 steps): "
        "2 of 30 files read, 41 passes, 1.23 s."
    )


def test_the_summary_is_short_however_many_findings_there_are():
    findings = tuple(Finding("outliers", f"x{at}", "Too far.") for at in range(500))
    lines = summary(replace(every_kind(), findings=findings)).splitlines()
    assert len(lines) < 10
    assert "497 more" in lines[-1]


def test_only_a_terminal_wraps_a_finding():
    model = replace(every_kind(), findings=(Finding("gaps", None, "Long words. " * 30),))
    assert summary(model).splitlines()[-1].count("Long") == 30
    assert max(map(len, summary(model, Screen(width=50)).splitlines())) <= 50


def test_columns_line_up_beside_wide_characters():
    lines = describe(gaussian_chain(["温度", "y"]), ["y"]).splitlines()
    intercept, coefficient = lines[-3:-1]
    assert len(intercept) == len(coefficient) + 2


@pytest.mark.parametrize("junk", ["text", [1], {"steps": "x", "kl": [], "incomplete": [{}]}, 3])
def test_a_record_written_by_hand_may_hold_anything(junk):
    keys = ("run", "method", "options", "inputs", "em", "accuracy", "seconds", "files_read")
    details = dict.fromkeys(("skipped_rows", "rejected_share", "rejected_files"), junk)
    model = replace(gaussian_chain("ab", details=details), fit=dict.fromkeys(keys, junk))
    assert "coefficient of a" in describe(replace(model, fit={**model.fit, "rows": 5}))
    assert "This model replaced" in render(gaussian_chain("ab"), model)
