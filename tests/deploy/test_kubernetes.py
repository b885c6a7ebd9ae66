"""The manifests against a real kube-apiserver, which validates them but runs nothing."""

import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from tests.runtime.processes import process, wait_until
from tests.services import free_port
from tests.support import need_program

pytestmark = pytest.mark.deploy

MANIFESTS = Path(__file__).parents[2] / "deploy" / "kubernetes"
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    server, folder = Path(need_program("kube-apiserver")), tmp_path_factory.mktemp("kubernetes")
    store, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, key = free_port(), folder / "key.pem"
    subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, **QUIET)
    (folder / "tokens.csv").write_text("dummy-token,admin,1,system:masters\n")
    (folder / "config").touch()
    etcd = {
        "data-dir": folder / "etcd",
        "listen-client-urls": store,
        "advertise-client-urls": store,
        "listen-peer-urls": peers,
    }
    api = {
        "etcd-servers": store,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "cert-dir": folder,
        "token-auth-file": folder / "tokens.csv",
        "service-account-issuer": "dummy",
        "service-account-key-file": key,
        "service-account-signing-key-file": key,
        "service-cluster-ip-range": "10.0.0.0/24",
        "disable-admission-plugins": "ServiceAccount",
    }
    client = {
        "kubeconfig": folder / "config",
        "cache-dir": folder / "cache",
        "server": f"https://127.0.0.1:{port}",
        "certificate-authority": folder / "apiserver.crt",
        "token": "dummy-token",
    }

    def kubectl(*words, text=None):
        command = [server.with_name("kubectl"), *flags(client), *words]
        return subprocess.run(command, input=text, capture_output=True, text=True)

    with ExitStack() as stack:
        stack.enter_context(process([need_program("etcd"), *flags(etcd)], **QUIET))
        stack.enter_context(process([server, *flags(api)], **QUIET))
        wait_until(lambda: kubectl("get", "namespace", "default").returncode == 0)
        (definition,) = (server.parents[1] / "dask-kubernetes").rglob("crds/daskjob.yaml")
        levels = [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")]
        kubectl("label", "namespace", "default", *levels).check_returncode()
        kubectl("create", "-f", definition).check_returncode()
        wait_until(lambda: kubectl("get", "daskjobs").returncode == 0)
        yield kubectl


def flags(values):
    return [f"--{name}={value}" for name, value in values.items()]


def dry_run(kubectl, text):
    strict = ("--dry-run=server", "--validate=strict", "--warnings-as-errors")
    return kubectl("apply", *strict, "-f", "-", text=text)


@pytest.mark.parametrize("name", ["cronjob.yaml", "daskjob.yaml"])
def test_a_manifest_passes_a_strict_dry_run_and_a_misspelt_one_fails(kubectl, name):
    text = (MANIFESTS / name).read_text()
    accepted = dry_run(kubectl, text)
    assert accepted.returncode == 0, accepted.stderr
    refused = dry_run(kubectl, text.replace("envFrom", "envForm"))
    assert refused.returncode != 0
    assert "envForm" in refused.stderr


def test_what_the_operator_would_create_is_admitted_as_restricted(kubectl):
    job, _ = yaml.safe_load_all((MANIFESTS / "daskjob.yaml").read_text())
    cluster = job["spec"]["cluster"]["spec"]
    parts = [("Pod", part["spec"]) for part in (job["spec"]["job"], *cluster.values())]
    parts.append(("Service", cluster["scheduler"]["service"]))
    objects = [
        {"apiVersion": "v1", "kind": kind, "metadata": {"name": f"part-{at}"}, "spec": spec}
        for at, (kind, spec) in enumerate(parts)
    ]
    answer = dry_run(kubectl, yaml.safe_dump_all(objects))
    assert answer.returncode == 0, answer.stderr
