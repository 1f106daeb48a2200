"""The servers that the workloads run against. Each is on loopback, and ends with its `with` block."""
import contextlib
import http.client
import json
import re
import ssl
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from processes import PATIENCE, Broken, Child, output_of
from progress import counting

ROOT = Path(__file__).resolve().parents[3]
CONTROL_PLANE = ROOT / "tools/control-plane"
PROTOBUF = "application/vnd.kubernetes.protobuf"


def in_parallel(what, function, items):
    pool = ThreadPoolExecutor(4)
    try:
        for _ in counting(what, pool.map(function, items), len(items)):
            pass
    finally:
        pool.shutdown(cancel_futures=True)


class Cluster:
    """A client of the control plane in a folder that `tools/control-plane init` has filled."""

    def __init__(self, folder, etcd):
        self.folder = folder
        self._etcd = etcd
        self._server = contextlib.ExitStack()
        self.kubeconfig = folder / "kubeconfig"
        self._url = (folder / "server").read_text()
        self._tls = ssl.create_default_context(cafile=folder / "ca.crt")
        self._tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # The test CA names no key usage.
        self._tls.load_cert_chain(folder / "admin.crt", folder / "admin.key")
        self._of_thread = threading.local()

    def serve(self, *flags):
        """Starts the API server with these flags, in place of any that runs."""
        self.stop()
        server = self._server.enter_context(Child(CONTROL_PLANE, "apiserver", self.folder, *flags))
        self._of_thread = threading.local()
        deadline = time.monotonic() + PATIENCE
        while subprocess.run([CONTROL_PLANE, "ready", self.folder], check=False).returncode:
            self._etcd.check_alive()
            server.check_alive()
            if time.monotonic() > deadline:
                raise server.broken("did not become ready")
            time.sleep(0.2)

    def stop(self):
        self._server.close()

    def send(self, method, path, body=None, accept=f"{PROTOBUF}, */*"):
        # The server closes a connection that has been idle for long.
        if time.monotonic() > getattr(self._of_thread, "good_until", 0):
            self._of_thread.connection = http.client.HTTPSConnection(
                self._url.removeprefix("https://"), context=self._tls, timeout=PATIENCE)
        connection = self._of_thread.connection
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        connection.request(method, path, body and json.dumps(body).encode(), {"Content-Type": kind, "Accept": accept})
        reply = connection.getresponse()
        content = reply.read()
        self._of_thread.good_until = time.monotonic() + 10
        if reply.status >= 300:
            words = re.sub(rb"[^ -~]+", b" ", content[:600]).decode()  # It may be protobuf.
            raise Broken(f"{method} {path} was answered with {reply.status}: {words}")
        return content

    def get(self, path):
        return json.loads(self.send("GET", path, accept="application/json"))

    def add_namespace(self, name):
        self.send("POST", "/api/v1/namespaces", {"metadata": {"name": name}})

    def add_pods(self, pods):
        """Each is written by two managers, as in production, so the server keeps real managedFields."""
        def add(pod):
            path = f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods"
            self.send("POST", f"{path}?fieldManager=kube-controller-manager", {**pod, "status": {}})
            self.send("PATCH", f"{path}/{pod['metadata']['name']}/status?fieldManager=kubelet",
                      {"status": pod["status"]})

        for name in sorted({pod["metadata"]["namespace"] for pod in pods}):
            self.add_namespace(name)
        in_parallel("loading Pods", add, pods)

    def add_all(self, path, objects):
        in_parallel(f"loading {path.rpartition('/')[2]}", lambda each: self.send("POST", path, each), objects)

    def add_definition(self, definition):
        path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
        if not self.get(f"{path}?fieldSelector=metadata.name={definition['metadata']['name']}")["items"]:
            self.send("POST", path, definition)
        output_of(*self.kubectl("wait", "--for=condition=Established", f"--timeout={PATIENCE}s",
                                f"crd/{definition['metadata']['name']}"))

    def requests_for(self, plural, verbs):
        """By the server's own count. `verbs` is a pattern."""
        series = re.findall(r"^apiserver_request_total\{(.*)\} (\S+)$",
                            self.send("GET", "/metrics", accept="text/plain").decode(), re.M)
        return sum(float(count) for labels, count in series
                   if f',resource="{plural}"' in labels and re.search(f'verb="({verbs})"', labels))

    def kubectl(self, *words):
        return [self.folder / "bin/kubectl", "--kubeconfig", self.kubeconfig,
                "--cache-dir", self.folder / "kubectl-cache", *words]

    def curl(self, path, *flags):
        """Receives protobuf, and drops it."""
        return ["curl", "--disable", "--fail", "--silent", "--show-error", "--output", "/dev/null",
                "--cacert", self.folder / "ca.crt", "--cert", self.folder / "admin.crt",
                "--key", self.folder / "admin.key", "--header", f"Accept: {PROTOBUF}", *flags, self._url + path]

    def pod_informer(self, *flags):
        """kube-controller-manager with one controller, which caches every Pod."""
        return Child(self.folder / "bin/kube-controller-manager", "--kubeconfig", self.kubeconfig,
                     "--controllers", "persistentvolumeclaim-protection-controller",
                     "--leader-elect=false", "--secure-port", "0", *flags)


@contextlib.contextmanager
def real_cluster(*flags):
    """It has no garbage collector, which would delete Pods whose owners do not exist."""
    with tempfile.TemporaryDirectory(prefix="kubeloop-bench-") as folder:
        output_of(CONTROL_PLANE, "init", folder)
        with Child(CONTROL_PLANE, "etcd", folder) as etcd:
            cluster = Cluster(Path(folder), etcd)
            try:
                cluster.serve(*flags)
                yield cluster
            finally:
                cluster.stop()


class Replay:
    """A client of the server that subject/replay_server.hpp describes."""

    def __init__(self, address, kubeconfig):
        self._address = address
        self.kubeconfig = kubeconfig

    def _tell(self, path, body=""):
        with contextlib.closing(http.client.HTTPConnection(self._address, timeout=PATIENCE)) as connection:
            connection.request("POST", path, body)
            if (status := connection.getresponse().status) != 200:
                raise Broken(f"the replaying server answered {path} with {status}")

    def update(self, count, per_second=0):
        self._tell("/updates", f"{count} {per_second}")

    def expire(self):
        self._tell("/expire")


@contextlib.contextmanager
def replaying(subject, pods):
    with Child(subject, "replay", pods) as server, tempfile.NamedTemporaryFile("w") as kubeconfig:
        url = server.wait_for(r"^http://(\S+)")
        json.dump({"current-context": "replay",
                   "contexts": [{"name": "replay", "context": {"cluster": "replay"}}],
                   "clusters": [{"name": "replay", "cluster": {"server": url[0]}}]}, kubeconfig)
        kubeconfig.flush()
        yield Replay(url[1], kubeconfig.name)
