"""Every method on rows drawn from four published Gaussian networks, with intercepts."""

from pathlib import Path

import dbn
from jobs.experiments.common import Record, available, reference_network
from jobs.experiments.curves import ROWS, every_method, report_curves

REPEATS = 5
FILES = ("ecoli70.json", "magic-niab.json", "magic-irri.json", "arth150.json")


def cases() -> list[Record]:
    return [{"setting": Path(f).stem, "rows": rows} for f in FILES if available(f) for rows in ROWS]


def run(setting: str, rows: int, seed: int) -> Record:
    truth = reference_network(f"{setting}.json")
    return every_method(truth, dbn.simulate(truth, rows, seed=seed), variance="empirical")


def report(records: list[Record], out: Path) -> str:
    return report_curves(records, out / "networks.png", columns=4)
