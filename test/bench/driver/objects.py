"""The objects that the workloads load. They are the same in every run."""
import base64
import json
import random
import uuid

from processes import output_of

ROUTE_DEFINITION = {
    "metadata": {"name": "routes.bench.example.com"},
    "spec": {"group": "bench.example.com", "scope": "Namespaced", "names": {"plural": "routes", "kind": "Route"},
             "versions": [{"name": "v1", "served": True, "storage": True, "schema": {
                 "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}}]},
}


def typical_pods(subject, count):
    """Those of sample_pod.hpp, less what the server fills in."""
    pods = [json.loads(line) for line in output_of(subject, "print-pods", count).splitlines()]
    for pod in pods:
        for field in ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"):
            del pod["metadata"][field]
        for field in ("tolerations", "priority", "preemptionPolicy"):
            del pod["spec"][field]
    return pods


class Dice(random.Random):
    def word(self):
        return "".join(self.choice("bcdfghklmnprstvz") + self.choice("aeiou") for _ in range(self.randint(3, 6)))

    def words(self, least, most):
        return sorted({self.word() for _ in range(self.randint(least, most))})

    def digits(self, count):
        return self.randbytes(count).hex()[:count]

    def value(self):
        return self.choice([self.word(), self.digits(self.randint(8, 48)), str(self.randrange(100_000)),
                            f"https://{self.word()}.{self.word()}.example/{self.word()}"])

    def some(self, **fields):
        return {name: value for name, value in fields.items() if self.random() < 0.5}


def _varied_container(dice, name, volumes):
    port = dice.randint(1024, 60_000)

    def probe():
        action = dice.choice([{"httpGet": {"path": f"/{dice.word()}", "port": port}}, {"tcpSocket": {"port": port}},
                              {"exec": {"command": dice.words(1, 4)}}])
        return {**action, "periodSeconds": dice.randint(1, 60)}

    def variable(word):
        source = {"valueFrom": {"secretKeyRef": {"name": dice.word(), "key": dice.word()}}}
        return {"name": word.upper(), **(source if dice.random() < 0.2 else {"value": dice.value()})}

    return {
        "name": name, "image": f"{dice.word()}.example/{dice.word()}/{name}:{dice.digits(7)}",
        "env": [variable(word) for word in dice.words(0, 20)],
        "volumeMounts": [{"name": volume, "mountPath": f"/{dice.word()}/{volume}"}
                         for volume in volumes if dice.random() < 0.7],
        **dice.some(args=[f"--{word}={dice.value()}" for word in dice.words(1, 8)],
                    ports=[{"containerPort": port}], livenessProbe=probe(), readinessProbe=probe(),
                    resources={"requests": {"cpu": f"{dice.randint(1, 999)}m", "memory": f"{dice.randint(1, 999)}Mi"}},
                    securityContext={"runAsUser": dice.randint(1, 60_000)}),
    }


def _varied_status(dice, containers):
    started = f"2026-01-{dice.randint(10, 28)}T{dice.randint(10, 23)}:{dice.randint(10, 59)}:{dice.randint(10, 59)}Z"
    own, host = (f"10.{dice.randrange(250)}.{dice.randrange(250)}.{dice.randint(2, 250)}" for _ in range(2))
    return {
        "phase": "Running", "startTime": started, "podIPs": [{"ip": own}], "podIP": own, "hostIP": host,
        "conditions": [{"type": name, "status": "True", "lastTransitionTime": started}
                       for name in ("Initialized", "Ready", "ContainersReady", "PodScheduled")],
        "containerStatuses": [
            {"name": each["name"], "image": each["image"], "ready": True, "restartCount": dice.randrange(5),
             "imageID": f"{each['image'].partition(':')[0]}@sha256:{dice.digits(64)}",
             "containerID": f"containerd://{dice.digits(64)}", "state": {"running": {"startedAt": started}}}
            for each in containers],
    }


def varied_pod(index):
    """The only Pod of its Deployment, with a shape, names and values of its own."""
    dice = Dice(index)
    owner = f"{dice.word()}-{dice.digits(10)}"
    volumes = dice.words(0, 6)
    containers = [_varied_container(dice, name, volumes) for name in dice.words(1, 3)]
    return {
        "metadata": {
            "name": f"{owner}-{dice.digits(5)}", "generateName": f"{owner}-", "namespace": f"varied-{index % 20}",
            "labels": {word: dice.word() for word in dice.words(1, 8)},
            "annotations": {f"{dice.word()}.example/{word}": dice.value() for word in dice.words(0, 6)},
            "ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": owner, "controller": True,
                                 "uid": str(uuid.UUID(dice.digits(32)))}]},
        "spec": {
            "nodeName": f"node-{dice.randrange(300)}", "containers": containers,
            "volumes": [{"name": name, **dice.choice([
                {"emptyDir": {}}, {"configMap": {"name": dice.word()}}, {"secret": {"secretName": dice.word()}},
                {"hostPath": {"path": f"/{dice.word()}/{dice.word()}"}}])} for name in volumes],
            **dice.some(serviceAccountName=dice.word(), nodeSelector={dice.word(): dice.word()},
                        initContainers=[{**_varied_container(dice, "sidecar", volumes), "restartPolicy": "Always"}],
                        tolerations=[{"key": word, "operator": "Exists"} for word in dice.words(1, 3)])},
        "status": _varied_status(dice, containers),
    }


def random_secret(index):
    return {"metadata": {"name": f"secret-{index}"},
            "data": {"key": base64.b64encode(Dice(index).randbytes(2048)).decode()}}


def config_map(index):
    return {"metadata": {"name": f"settings-{index}"}, "data": {"token": Dice(index).digits(32)}}


def route(index):
    dice = Dice(index)
    return {"apiVersion": "bench.example.com/v1", "kind": "Route",
            "metadata": {"name": f"route-{index}", "labels": {"team": f"team-{index % 20}"}},
            "spec": {"hosts": [f"{word}.example.com" for word in dice.words(1, 3)],
                     "rules": [{"path": f"/{word}", "service": dice.word(), "port": 8080,
                                "weight": dice.randint(1, 100), "headers": {"x-tenant": dice.digits(8)}}
                               for word in dice.words(2, 8)]}}
