"""What can be checked of the image and of Compose without a container engine."""

import json
import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from dbn import __version__
from tests.support import need_program

ROOT = Path(__file__).parents[2]


def compose_config(**variables):
    command = [need_program("docker-compose"), "-f", ROOT / "deploy/compose.yaml"]
    command += ["--profile", "driver", "config", "--format", "json"]
    environment = os.environ | variables
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.mark.deploy
def test_compose_is_valid_and_publishes_only_the_store_on_loopback():
    answer = compose_config(MINIO_PASSWORD="dummy-secret")
    assert answer.returncode == 0, answer.stderr
    services = json.loads(answer.stdout)["services"]
    ports = [(n, port["host_ip"]) for n, each in services.items() for port in each.get("ports", [])]
    assert ports == [("minio", "127.0.0.1")]
    build = services["scheduler"]["build"]
    assert Path(build["context"], build["dockerfile"]).is_file()


@pytest.mark.deploy
def test_compose_has_no_default_password():
    answer = compose_config(MINIO_PASSWORD="")
    assert answer.returncode != 0
    assert "MINIO_PASSWORD" in answer.stderr


def test_the_image_pins_every_dependency_within_its_range():
    lines = (ROOT / "deploy/image/constraints.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for requirement in map(Requirement, project["dependencies"]):
        assert pins[requirement.name] in requirement.specifier


def test_every_file_names_the_image_of_this_version():
    files = [*(ROOT / "deploy").rglob("*.yaml"), ROOT / "deploy/image/Dockerfile"]
    tags = {tag for file in files for tag in re.findall(r"dbn:(\d[\w.]*)", file.read_text())}
    assert tags == {__version__}
