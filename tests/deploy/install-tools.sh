#!/usr/bin/env bash
# Installs what the tests of deploy/ need. Then, with FOLDER/bin on the PATH: pytest -m deploy
# Usage: install-tools.sh FOLDER. Needs Debian, root, micromamba, uv and an active environment.
set -euo pipefail
folder=$1

micromamba create -y -q -p "$folder" -c conda-forge \
  kubernetes-server kubernetes-client etcd docker-compose
uv pip install -q dask-jobqueue cryptography
# Only for the operator's resource definitions.
uv pip install -q --no-deps --target "$folder/dask-kubernetes" --python python3 dask-kubernetes
uv venv -q --python python3 "$folder/airflow"
uv pip install -q --python "$folder/airflow" apache-airflow-core apache-airflow-providers-standard
ln -s "$folder/airflow/bin/airflow" "$folder/bin/airflow"
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
  slurmctld slurmd slurm-client munge >/dev/null
