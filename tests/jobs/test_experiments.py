import json
import math

from click.testing import CliRunner

from jobs.experiments.__main__ import main

PICTURES = {"published": 12, "damage": 7, "noisy_or": 2}


def run(*words):
    return CliRunner().invoke(main, ["--quick", *map(str, words)], catch_exceptions=False).stdout


def results(path):
    return [json.loads(line)[1] for line in path.read_text().splitlines()]


def test_the_quick_run_measures_and_draws_every_experiment(tmp_path):
    printed = run("--out", tmp_path, "--figures", tmp_path / "figures")
    for name in (*PICTURES, "order", "calibration"):
        assert (tmp_path / f"{name}.md").read_text() in printed
    for name, trials in PICTURES.items():
        assert (tmp_path / "figures" / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        found = results(tmp_path / f"{name}.jsonl")
        assert len(found) == trials
        assert all(0 < value < math.inf for trial in found for value in trial.values())
    _clean, *damaged = results(tmp_path / "damage.jsonl")
    assert all(trial["robust"] < trial["ls"] / 5 for trial in damaged)


def test_a_resumed_run_repeats_no_finished_trial(tmp_path):
    whole, log = run("noisy_or", "--out", tmp_path), tmp_path / "noisy_or.jsonl"
    lines = log.read_text().splitlines(keepends=True)
    log.write_text(lines[1])
    assert run("noisy_or", "--out", tmp_path, "--resume") == whole
    assert log.read_text() == lines[1] + lines[0]
