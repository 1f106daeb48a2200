"""What a node would do for an operator's Deployment: run its Pod, and route its Service."""
import http.client
import json
import os
import re
import signal
import socket
import socketserver
import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from claims import ROOT, expect, output_of
from container import Container

Json = Any


class Cluster:
    """A real control plane. Its calls to Services come to this process, which gives them to `pod`."""

    def __init__(self, folder: Path, namespace: str) -> None:
        self.folder, self.namespace = folder, namespace
        self.pod: Pod | None = None
        self.kubeconfig = folder / "kubeconfig"
        tunnel = folder.with_name("services")
        server = socketserver.ThreadingUnixStreamServer(str(tunnel), lambda caller, *_: self.route(caller))
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        egress = folder.with_name("egress.json")
        egress.write_text(json.dumps({
            "apiVersion": "apiserver.k8s.io/v1beta1", "kind": "EgressSelectorConfiguration",
            "egressSelections": [{"name": "cluster", "connection": {
                "proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": str(tunnel)}}}}]}))
        output_of(ROOT / "tools/control-plane", "up", folder, f"--egress-selector-config-file={egress}")

    def kubectl(self, *arguments: str | Path, **options: Any) -> str:
        return output_of(self.folder / "bin/kubectl", "--kubeconfig", self.kubeconfig, "--namespace", self.namespace,
                         "--cache-dir", self.folder / "cache", *arguments, **options)

    def get(self, *arguments: str) -> Json:
        """None, if there is no such object."""
        return json.loads(self.kubectl("get", "--ignore-not-found", "--output=json", *arguments) or "null")

    def route(self, caller: socket.socket) -> None:
        request = b""
        while not request.endswith(b"\r\n\r\n") and (more := caller.recv(1)):
            request += more
        port = self.pod and self.pod.routes.get(request.split()[1].decode())
        if not port:
            caller.sendall(b"HTTP/1.1 502 No Pod is behind that address\r\n\r\n")
            return
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as pod:
            caller.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            threading.Thread(target=relay, args=(caller, pod), daemon=True).start()
            relay(pod, caller)


def relay(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


class Pod:
    """The container of a Deployment as it is stored, with a token of its ServiceAccount."""

    def __init__(self, cluster: Cluster, deployment: str, images: dict[str, Container], name: str) -> None:
        template = cluster.get("deployment", deployment)["spec"]["template"]
        self.spec, = template["spec"]["containers"]
        expect(f"the Pod's image is at hand: {self.spec['image']}", self.spec["image"] in images)
        expect("it runs the image's entry point, and mounts nothing", not {"command", "volumeMounts"} & set(self.spec))
        expect("its root is read-only", self.spec["securityContext"]["readOnlyRootFilesystem"])
        self.routes = {f"{service['spec']['clusterIP']}:{port['port']}": self.port(port["targetPort"])
                       for service in cluster.get("services")["items"] for port in service["spec"]["ports"]
                       if service["spec"]["selector"].items() <= template["metadata"]["labels"].items()}

        account = cluster.folder.with_name(name)
        account.mkdir()
        (account / "token").write_text(cluster.kubectl("create", "token", template["spec"]["serviceAccountName"]))
        (account / "namespace").write_text(cluster.namespace)
        (account / "ca.crt").write_bytes((cluster.folder / "ca.crt").read_bytes())
        fields = {"metadata.name": name, "metadata.namespace": cluster.namespace}
        variables = {entry["name"]: fields[entry["valueFrom"]["fieldRef"]["fieldPath"]] if "valueFrom" in entry
                     else entry.get("value", "") for entry in self.spec.get("env", [])}
        variables.update(KUBERNETES_SERVICE_HOST="127.0.0.1",
                         KUBERNETES_SERVICE_PORT=(cluster.folder / "ports").read_text().split()[0])
        arguments = [re.sub(r"\$\((\w+)\)", lambda found: variables.get(found[1], found[0]), argument)
                     for argument in self.spec["args"]]
        command = images[self.spec["image"]].command(
            arguments, variables, {"/var/run/secrets/kubernetes.io/serviceaccount": account},
            "--unshare-uts", "--hostname", name)
        self.log = cluster.folder.with_name(f"{name}.log")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def port(self, name: str | int) -> int:
        return next(port["containerPort"] for port in self.spec["ports"] if name in port.values())

    def pid(self) -> int:
        """The program's, which is bubblewrap's child."""
        return next(int(status.parent.name) for status in Path("/proc").glob("[0-9]*/status")
                    if f"\nPPid:\t{self.process.pid}\n" in text_if_there(status))

    def is_ready(self) -> bool:
        expect("the container runs", self.process.poll() is None)
        probe = self.spec["readinessProbe"]["httpGet"]
        connection = http.client.HTTPConnection("127.0.0.1", self.port(probe["port"]), timeout=30)
        with suppress(OSError):
            connection.request("GET", probe["path"])
            return connection.getresponse().status == 200
        return False

    def stop(self) -> None:
        os.kill(self.pid(), signal.SIGTERM)
        expect("the container ends well", self.process.wait(timeout=120) == 0)


def text_if_there(path: Path) -> str:
    with suppress(OSError):
        return path.read_text()
    return ""
