"""Simulate dirty shards, and fit them two ways on local Dask: `python -m jobs.quickstart`."""

from pathlib import Path

import dbn


def main(folder: Path = Path("out/quickstart")) -> None:
    shards = folder / "shards"
    truth = dbn.simulate(
        random="graph", nodes=5, degree=2, rows=200_000, files=8, damage="cells:0.002", out=shards
    )
    errors = {}
    for method in ("ls", "robust"):
        model = dbn.fit(shards, truth, method, out=folder / method)
        errors[method] = dbn.compare(truth, model).kl
    print(model)
    print("\nOne cell in 500 was overwritten. The error of each fit, as KL from the truth:")
    for method, error in errors.items():
        print(f"  {method:<7} {error:<9.2g} {folder / method / 'model.json'}")


if __name__ == "__main__":
    main()
