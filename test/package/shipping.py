"""Takes the tutorial's operator to a chart and an image, and runs both on a real control plane.

That part runs in a process with a network of its own, so the Pod can have the chart's very ports.
"""
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

from claims import ROOT, Failure, expect, output_of, tool
from container import Container
from stand_in_node import Cluster, Json, Pod

NAME = "site-operator"
NAMESPACE = "sites"
REPOSITORY = "registry.example.com/site"
PATIENCE = 120


def ship(command: Path, operator: Path, folder: Path) -> None:
    output_of(command, "image", operator, "--tag", f"{REPOSITORY}:1.0", "--out", folder / "image.tar")
    output_of(operator, "chart", "--out", folder / "chart", "--image", f"{REPOSITORY}:1.0")
    # All that may have to be downloaded.
    for name in ("helm", "crane", "skopeo"):
        tool(name)
    output_of(ROOT / "tools/control-plane", "check")
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    # Servers and Leases have real clocks, so this asks for normal priority. Nothing outlives the sandbox.
    output_of("nice", "-n", str(-os.nice(0)), tool("bwrap"), "--dev-bind", "/", "/", "--unshare-user", "--unshare-net",
              "--unshare-pid", "--proc", "/proc", "--die-with-parent", sys.executable, __file__, folder,
              env=environment)


def eventually(claim: str, holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not holds():
        expect(claim, time.monotonic() < deadline)
        time.sleep(0.3)


class Release:
    def __init__(self, folder: Path) -> None:
        self.folder, self.chart = folder, folder / "chart"
        self.image = Container(folder / "image.tar", folder / "image")
        files = (folder / "image/files.tar").read_bytes()
        for built_in in (ROOT / "build", folder.parent):
            expect(f"the image does not name {built_in}", os.fsencode(f"{built_in}/") not in files)
        self.cluster = Cluster(folder / "cluster", NAMESPACE)

    def helm(self, *arguments: str | Path) -> str:
        return output_of(tool("helm"), "--kubeconfig", self.cluster.kubeconfig, "--namespace", NAMESPACE, *arguments,
                         env={"HOME": str(self.folder)})

    def start_pod(self, name: str, tag: str) -> Pod:
        pod = self.cluster.pod = Pod(self.cluster, NAME, {f"{REPOSITORY}:{tag}": self.image}, name)
        eventually("the Pod is ready", pod.is_ready)
        return pod

    def answer_to(self, message: str) -> str:
        site = {"apiVersion": "example.com/v1alpha1", "kind": "Site", "metadata": {"name": "blog"},
                "spec": {"message": message}}
        try:
            return self.cluster.kubectl("apply", "--filename=-", input=json.dumps(site))
        except Failure as refusal:
            return str(refusal)

    def expect_working(self, message: str) -> None:
        """A ready Pod must have its webhook trusted, so neither request is tried twice."""
        refusal = self.answer_to("<script>")
        expect(f"the webhook refuses a script: {refusal}", "may not hold a script" in refusal)
        answer = self.answer_to(message)
        expect(f"the webhook allows a message: {answer}", answer.startswith("site.example.com/blog "))
        eventually("the Site has its page", lambda: self.page() == message)
        eventually("the Site has its status", self.has_status)

    def page(self) -> str | None:
        return (self.cluster.get("configmap", "blog") or {}).get("data", {}).get("index.html")

    def has_status(self) -> bool:
        site = self.cluster.get("site", "blog")
        return site.get("status", {}).get("observedGeneration") == site["metadata"]["generation"]

    def webhook(self) -> Json:
        configuration = self.cluster.get("validatingwebhookconfiguration", f"{NAME}.{NAMESPACE}")
        return configuration and configuration["webhooks"][0]["clientConfig"]


def live_through(release: Release) -> None:
    cluster = release.cluster
    release.helm("lint", "--strict", release.chart)
    release.helm("install", "site", release.chart, "--create-namespace")
    expect("the chart brings no certificate", "caBundle" not in release.webhook())
    eventually("with no Pod, no Site is let in", lambda: "failed calling webhook" in release.answer_to("Hello"))
    first = release.start_pod("first", "1.0")
    release.expect_working("Hello")
    expect("the Site has its Deployment", cluster.get("deployment", "blog"))
    trusted = release.webhook()["caBundle"]

    release.helm("upgrade", "site", release.chart, "--set-string", "image.tag=1.1", "--set", "flags.log-level=debug")
    expect("an upgrade leaves the certificate alone", release.webhook()["caBundle"] == trusted)
    release.expect_working("Still here")
    first.stop()
    second = release.start_pod("second", "1.1")
    release.expect_working("Upgraded")
    expect("the new Pod has the new flag", "debug" in second.log.read_text().lower())
    expect("it keeps the authority", release.webhook()["caBundle"] == trusted)
    for pod in (first, second):
        expect("the chart's roles are enough", "forbidden" not in pod.log.read_text().lower())

    release.helm("uninstall", "site")
    second.stop()
    for kinds in ("deployments,services,serviceaccounts,secrets,roles,rolebindings",
                  "clusterroles,clusterrolebindings,validatingwebhookconfigurations"):
        left = [name for name in cluster.kubectl("get", kinds, "--output=name").split() if NAME in name]
        expect(f"nothing of the operator is left: {left}", not left)
    expect("the Site and its page stay", cluster.get("site", "blog") and release.page() == "Upgraded")


if __name__ == "__main__":
    try:
        live_through(Release(Path(sys.argv[1])))
    except Failure as failure:
        logs = "".join(f"\n{log.name}:\n{log.read_text()}" for log in sorted(Path(sys.argv[1]).glob("*.log")))
        sys.exit(f"{failure}{logs}")
