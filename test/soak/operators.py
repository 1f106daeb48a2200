"""A sample operator as a process, and what its endpoints show."""
import http.client
import json
import os
import re
import subprocess

from api import Unavailable
from waiting import PATIENCE, Failure

# How an operator that is cut off for long enough is meant to end.
GIVING_UP = re.compile("lost the Lease|not every cache synced")
# No fault deletes it. No Lease can be made in one that is going, so its finalizers would stay.
LEASE_NAMESPACE = "default"


class Operator:
    """A veteran must live through the whole soak. Any other is killed and started again."""

    def __init__(self, program, namespaces, cluster, link, login, veteran, http2,
                 flags=(), members=(), webhook_link=None):
        self.name = f"{program.name}-{namespaces[0]}"
        self.link, self.login, self.veteran, self.http2 = link, login, veteran, http2
        self.members, self.webhook_link = members, webhook_link
        self.outward_links = [link, *(member.link for member in members)]
        self.links = self.outward_links + ([webhook_link] if webhook_link else [])
        self.log = cluster.folder / f"{self.name}.log"
        kubeconfig = cluster.folder / f"{self.name}.kubeconfig"
        kubeconfig.write_text(json.dumps({
            "current-context": "soak",
            "contexts": [{"name": "soak", "context": {
                "cluster": "soak", "user": "soak", "namespace": namespaces[0]}}],
            "clusters": [{"name": "soak", "cluster": {
                "server": f"https://127.0.0.1:{link.port}",
                "certificate-authority": str(cluster.folder / "ca.crt")}}],
            "users": [{"name": "soak", "user": login.user}]}))
        self.command = [
            program, "--kubeconfig", kubeconfig, "--watch-namespace", ",".join(namespaces),
            "--health-probe-bind-address=0", "--metrics-bind-address=127.0.0.1:0",
            "--metrics-secure=false", "--debug-endpoint", "--log-format=json", *flags]
        if not veteran:
            self.command += ["--leader-elect", "--leader-election-namespace", LEASE_NAMESPACE,
                             "--leader-election-id", self.name, "--leader-elect-lease-duration=6s",
                             "--leader-elect-renew-deadline=5s", "--leader-elect-retry-period=1s"]
        self.start()

    def start(self):
        if self.webhook_link:
            self.webhook_link.server_port = None
        with open(self.log, "ab") as log:
            self.log_start = log.tell()
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                env=os.environ | {"OTEL_SDK_DISABLED": "true"} | ({} if self.http2 else {"DISABLE_HTTP2": "1"}))
        self.known_port = None
        self.terminated = False

    def said(self):
        """The log of the present process."""
        with open(self.log, "rb") as log:
            log.seek(self.log_start)
            return log.read().decode(errors="replace")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def terminate(self):
        """False if it is too early for a clean stop, or has been asked already."""
        if self.terminated or not self.port():
            return False
        self.terminated = True
        self.process.terminate()
        return True

    def await_end(self):
        """Throws unless it ends as it should."""
        try:
            code = self.process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            raise Failure(f"{self.name} does not stop. See {self.log}") from None
        last_line = self.said().strip().rpartition("\n")[2]
        gave_up = code == 1 and not self.veteran and GIVING_UP.search(last_line)
        if not gave_up and not (code == 0 and self.terminated):
            raise Failure(f"{self.name} ended with status {code}: {last_line}")

    def supervise(self):
        if self.process.poll() is not None:
            self.await_end()
            self.start()
        if self.webhook_link and not self.webhook_link.server_port:
            found = re.search(r'serving webhooks.*?127\.0\.0\.1:(\d+)', self.said())
            self.webhook_link.server_port = found and int(found[1])

    def port(self):
        if not self.known_port:
            found = re.search(r'serving metrics.*?http://127\.0\.0\.1:(\d+)', self.said())
            self.known_port = found and int(found[1])
        return self.known_port

    def page(self, path):
        if self.process.poll() is not None or not self.port():
            raise Unavailable(f"{self.name} is not serving")
        connection = http.client.HTTPConnection("127.0.0.1", self.port(), timeout=30)
        try:
            connection.request("GET", path)
            return connection.getresponse().read().decode()
        except (OSError, http.client.HTTPException) as error:
            raise Unavailable(f"{path} of {self.name}: {error!r}") from error
        finally:
            connection.close()

    def caches(self):
        return json.loads(self.page("/debug/caches"))["caches"]

    def metrics(self):
        """Those without labels."""
        return {name: float(value) for name, value
                in re.findall(r"^(\w+) (\S+)$", self.page("/metrics"), re.M)}
