"""Real services on loopback: an S3 server and a Dask cluster."""

import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
import uuid
from contextlib import contextmanager

import pytest

from tests.support import need_program


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def s3_environment(port):
    return {
        "AWS_ACCESS_KEY_ID": "dummy-key",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


@contextmanager
def s3_server(port, folder):
    """MinIO where it is installed, as it must be in CI; otherwise moto."""
    environment = os.environ | {
        "MINIO_ROOT_USER": "dummy-key",
        "MINIO_ROOT_PASSWORD": "dummy-secret",
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CALLHOME_ENABLE": "off",
    }
    if shutil.which("minio") or os.environ.get("CI"):
        command = [need_program("minio"), "server", "--address", f"127.0.0.1:{port}", str(folder)]
        health = "minio/health/cluster"
    else:
        command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
        health = "moto-api/"
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=environment, stdout=quiet, stderr=quiet) as server:
        try:
            _wait_for(f"http://127.0.0.1:{port}/{health}")
            yield
        finally:
            server.kill()


def _wait_for(url):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + 60
    while True:
        try:
            return direct.open(url, timeout=5).close()
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


@pytest.fixture(scope="session", autouse=True)
def s3_port():
    """Every test, and every process that it starts, sees only dummy keys and our own endpoint."""
    port = free_port()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_", "DASK_"))]:
            patch.delenv(name)
        for name, value in s3_environment(port).items():
            patch.setenv(name, value)
        yield port


@pytest.fixture(scope="session")
def s3_store(s3_port, tmp_path_factory):
    import s3fs

    with s3_server(s3_port, tmp_path_factory.mktemp("s3")):
        yield s3fs.S3FileSystem(use_listings_cache=False)


@pytest.fixture
def s3(s3_store):
    """The URL of a new, empty bucket."""
    bucket = f"test-{uuid.uuid4().hex}"
    s3_store.mkdir(bucket)
    return f"s3://{bucket}"


@pytest.fixture(scope="session")
def cluster(s3_port):
    """A client of two worker processes, to pass as `scheduler`. It is not Dask's default."""
    from distributed import Client

    from dbn.runtime.cluster import local_cluster

    with local_cluster(2) as running, Client(running, set_as_default=False) as client:
        yield client


@pytest.fixture
def minio_only():
    """For tests that need a store which checks credentials, and survives half a request."""
    need_program("minio")
