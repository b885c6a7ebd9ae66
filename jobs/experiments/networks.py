"""Every method on rows drawn from four published Gaussian networks, with intercepts."""

from pathlib import Path

import dbn
from jobs.experiments.common import Record, available, reference_network
from jobs.experiments.curves import every_method, report_curves, row_counts

REPEATS = 10
FILES = ("ecoli70.json", "magic-niab.json", "magic-irri.json", "arth150.json")


def cases(quick: bool) -> list[Record]:
    names = [Path(file).stem for file in (FILES[:1] if quick else FILES) if available(file)]
    return [{"setting": name, "rows": rows} for name in names for rows in row_counts(quick)]


def run(setting: str, rows: int, seed: int) -> Record:
    truth = reference_network(f"{setting}.json")
    return every_method(truth, dbn.simulate(truth, rows, seed=seed), variance="empirical")


def report(records: list[Record], figures: Path) -> str:
    return report_curves(records, figures / "networks.png", columns=4)
