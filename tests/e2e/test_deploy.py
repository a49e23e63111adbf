"""The Helm chart against a real kube-apiserver, and its containers as plain processes."""

import json
import os
import re
import shutil
import ssl
import subprocess

import pytest
import yaml
from cluster import wait_for
from harness import PROGRAM, ROOT
from web import free_port, get, make_certificate, output_of, tool, wait_for_status

CHART = ROOT / "deploy/helm/sluice"
ALL_OPTIONS = ["--set", "autoscaling.enabled=true,data.claim=files,master.tlsSecret=tls,master.storageClass=fast"]
TOKEN = "for-this-test"
# The server warns of every pod template that would not run under Kubernetes's strictest policy.
ADMISSION = """
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: PodSecurity
    configuration:
      apiVersion: pod-security.admission.config.k8s.io/v1
      kind: PodSecurityConfiguration
      defaults: {warn: restricted}
"""


@pytest.fixture
def helm(tmp_path):
    def run(*words):
        """Its output. A warning fails the test."""
        environment = {"HOME": str(tmp_path), "KUBECONFIG": str(tmp_path / "kubeconfig")}
        done = subprocess.run([tool("helm"), *words], capture_output=True, text=True, env=environment, check=False)
        assert done.returncode == 0 and "warning" not in done.stderr.lower(), done.stdout + done.stderr
        return done.stdout

    return run


def start_api_server(sluice, cluster):
    """Writes the kubeconfig, and returns a function that reads a path."""
    store, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    etcd = {"data-dir": sluice.folder / "etcd", "listen-client-urls": store, "advertise-client-urls": store}
    etcd |= {"listen-peer-urls": peer, "initial-advertise-peer-urls": peer, "initial-cluster": f"default={peer}"}
    certificate, key = make_certificate(sluice.folder)
    server = {
        "etcd-servers": store,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": free_port(),
        "tls-cert-file": certificate,
        "tls-private-key-file": key,
        "token-auth-file": sluice.write("tokens.csv", f"{TOKEN},admin,1,system:masters\n"),
        "service-account-issuer": "sluice",
        "service-account-key-file": certificate,
        "service-account-signing-key-file": key,
        "service-cluster-ip-range": "10.0.0.0/24",
        "admission-control-config-file": sluice.write("admission.yaml", ADMISSION),
    }
    for name, flags in (("etcd", etcd | {"unsafe-no-fsync": "true"}), ("kube-apiserver", server)):
        cluster.spawn(name, tool(name), *(f"--{flag}={value}" for flag, value in flags.items()))
    url = f"https://127.0.0.1:{server['secure-port']}"
    config = {
        "clusters": [{"name": "test", "cluster": {"server": url, "certificate-authority": str(certificate)}}],
        "users": [{"name": "test", "user": {"token": TOKEN}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
    }
    sluice.write("kubeconfig", config | {"current-context": "test"}).chmod(0o600)
    access = {"token": TOKEN, "tls": ssl.create_default_context(cafile=certificate)}
    for path in ("readyz", "api/v1/namespaces/default"):
        wait_for_status(f"{url}/{path}", **access)
    return lambda path: json.loads(get(f"{url}/{path}", **access)[1])


def test_the_chart_is_accepted_by_kubernetes(sluice, cluster, helm):
    for options in ([], ALL_OPTIONS):
        helm("lint", "--strict", CHART, *options)
    read = start_api_server(sluice, cluster)
    helm("install", "plain", CHART)
    helm("install", "full", CHART, *ALL_OPTIONS)
    helm("upgrade", "plain", CHART, "--set", "worker.replicas=5")
    assert read("apis/apps/v1/namespaces/default/deployments/plain-sluice-worker")["spec"]["replicas"] == 5
    scalers = read("apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers")["items"]
    assert [scaler["spec"]["scaleTargetRef"]["name"] for scaler in scalers] == ["full-sluice-worker"]


class Pod:
    """Does a kubelet's work: volumes are folders, and the pod's network is an address of its own on loopback."""

    def __init__(self, cluster, name, spec, host, hosts):
        self.folder = cluster.folder / name
        self.host = host
        self.replacements = hosts | {"0.0.0.0": host, "$(POD_NAME)": name}
        for volume in spec["volumes"]:
            if secret := volume.get("secret"):
                self.mount_secret(cluster.folder / secret["secretName"], secret, self.folder / volume["name"])
        path = f"PATH={PROGRAM.parent}:{os.environ['PATH']}"
        for container in spec.get("initContainers", []):
            output_of("env", path, *self.words(container))
        [self.container] = spec["containers"]
        self.server = cluster.spawn(name, "env", path, *self.words(self.container))

    @staticmethod
    def mount_secret(source, secret, folder):
        folder.mkdir(parents=True)
        for item in secret.get("items") or [{"key": file.name, "path": file.name} for file in source.iterdir()]:
            shutil.copy(source / item["key"], folder / item["path"]).chmod(secret["defaultMode"])

    def words(self, container):
        mounts = {mount["mountPath"]: str(self.folder / mount["name"]) for mount in container["volumeMounts"]}
        replacements = self.replacements | mounts
        pattern = "|".join(map(re.escape, replacements))
        words = container["command"] + container["args"]
        return [re.sub(pattern, lambda found: replacements[found[0]], word) for word in words]

    def wait_for_probes(self):
        ports = {port["name"]: port["containerPort"] for port in self.container["ports"]}
        for kind in ("startupProbe", "livenessProbe", "readinessProbe"):
            probe = self.container[kind]["httpGet"]
            wait_for_status(f"http://{self.host}:{ports[probe['port']]}{probe['path']}")


def test_what_the_chart_renders_is_a_working_cluster(sluice, cluster, helm):
    objects = {item["kind"]: item for item in yaml.safe_load_all(helm("template", "sluice", CHART))}
    assert sluice.command("keys", "sluice-keys").returncode == 0
    network = f"127.{os.getpid() // 256 % 255 + 1}.{os.getpid() % 256}"
    hosts = {objects["Service"]["metadata"]["name"]: f"{network}.1"}
    kinds = ["StatefulSet"] + ["Deployment"] * objects["Deployment"]["spec"]["replicas"]
    pods = [
        Pod(cluster, f"pod-{number}", objects[kind]["spec"]["template"]["spec"], f"{network}.{number}", hosts)
        for number, kind in enumerate(kinds, 1)
    ]
    for pod in pods:
        pod.wait_for_probes()
    assert os.listdir(pods[1].folder / "keys") == ["worker.key"]

    cluster.address = f"{network}.1:{objects['Service']['spec']['ports'][0]['port']}"
    cluster.state = sluice.folder / "sluice-keys"
    sales = ROOT / "workflows/sales"
    assert cluster.ask("run", sales / "sales.yaml", "-p", f"out={sluice.folder}/out")["status"] == "succeeded"
    assert sluice.read("out/revenue.csv") == (sales / "expected/revenue.csv").read_text()
    assert pods[1].server.terminate() == 0
    wait_for(lambda: [worker["name"] for worker in cluster.ask("workers")] == ["pod-3"], "the worker to leave")


def test_keys_are_never_replaced(sluice):
    assert sluice.command("keys", "keys").returncode == 0
    admin = sluice.read("keys/admin.key")
    assert sluice.command("keys", "keys").returncode == 0
    (sluice.folder / "keys/master.key").unlink()
    assert sluice.command("keys", "keys").returncode == 2
    assert sluice.read("keys/admin.key") == admin


@pytest.mark.parametrize("role", ["master", "worker"])
def test_compose_and_systemd_name_only_options_that_exist(sluice, role):
    compose = yaml.safe_load((ROOT / "deploy/docker/compose.yaml").read_text())["services"][role]["command"]
    unit = (ROOT / f"deploy/systemd/sluice-{role}.service").read_text()
    used, known = (
        set(re.findall(r"--[\w-]+", text)) for text in (f"{compose}{unit}", sluice.command(role, "-h").stdout)
    )
    assert used and used <= known
