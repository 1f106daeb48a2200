"""The soak's own client. It reaches the API server directly, and shares no code with kubeloop."""
import http.client
import json
import ssl
import threading
from typing import NamedTuple


class Kind(NamedTuple):
    api_version: str
    plural: str
    name: str = ""

    def path(self, namespace="", name=""):
        root = "/apis/" if "/" in self.api_version else "/api/"
        scope = namespace and f"namespaces/{namespace}"
        return root + "/".join(filter(None, [self.api_version, scope, self.plural, name]))


SAMPLES = "samples.example.com/v1alpha1"
FOO = Kind(SAMPLES, "foos", "Foo")
ROUTINE = Kind(SAMPLES, "routines", "Routine")
MIRROR = Kind(SAMPLES, "secretmirrors", "SecretMirror")
WEBSITE = Kind(SAMPLES, "websites", "Website")
ACCOUNT = Kind("v1", "serviceaccounts", "ServiceAccount")
BINDING = Kind("rbac.authorization.k8s.io/v1", "clusterrolebindings", "ClusterRoleBinding")
CONFIG_MAP = Kind("v1", "configmaps", "ConfigMap")
CRD = Kind("apiextensions.k8s.io/v1", "customresourcedefinitions", "CustomResourceDefinition")
DEPLOYMENT = Kind("apps/v1", "deployments", "Deployment")
JOB = Kind("batch/v1", "jobs", "Job")
LEASE = Kind("coordination.k8s.io/v1", "leases", "Lease")
NAMESPACE = Kind("v1", "namespaces", "Namespace")
SECRET = Kind("v1", "secrets", "Secret")
SERVICE = Kind("v1", "services", "Service")


class Unavailable(Exception):
    """A request failed in a way that faults and races explain."""


def key_of(item):
    metadata = item["metadata"]
    return "/".join(filter(None, [metadata.get("namespace"), metadata["name"]]))


class Api:
    """Each thread has a connection of its own."""

    def __init__(self, folder, port):
        self.port = port
        self.tls = ssl.create_default_context(cafile=folder / "ca.crt")
        self.tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # The test CA states no key usage.
        self.tls.load_cert_chain(folder / "admin.crt", folder / "admin.key")
        self.local = threading.local()

    def connect(self):
        return http.client.HTTPSConnection("127.0.0.1", self.port, context=self.tls, timeout=30)

    def request(self, method, path, body=None, content_type="application/json"):
        if not hasattr(self.local, "connection"):
            self.local.connection = self.connect()
        connection = self.local.connection
        try:
            connection.request(method, path, body and json.dumps(body).encode(),
                               {"Content-Type": content_type})
            reply = connection.getresponse()
            text = reply.read().decode()
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            raise Unavailable(f"{method} {path}: {error!r}") from error
        if reply.status >= 400:
            failure = ValueError if reply.status in (400, 422) else Unavailable
            raise failure(f"{method} {path}: {reply.status} {text.strip()}")
        return json.loads(text)

    def list(self, kind, namespace=""):
        return self.request("GET", kind.path(namespace))["items"]

    def create(self, kind, namespace, **fields):
        body = {"apiVersion": kind.api_version, "kind": kind.name, **fields}
        return self.request("POST", kind.path(namespace), body)

    def apply(self, kind, namespace, name, labels=None, **fields):
        body = {"apiVersion": kind.api_version, "kind": kind.name,
                "metadata": {"name": name, "labels": labels or {}}, **fields}
        return self.request("PATCH", kind.path(namespace, name) + "?fieldManager=soak&force=true",
                            body, "application/apply-patch+yaml")

    def merge(self, kind, namespace, name, **fields):
        return self.request("PATCH", kind.path(namespace, name), fields,
                            "application/merge-patch+json")

    def delete(self, kind, namespace, name):
        return self.request("DELETE", kind.path(namespace, name),
                            {"propagationPolicy": "Background"})
