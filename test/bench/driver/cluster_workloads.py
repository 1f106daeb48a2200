"""Workloads on a real API server. Each yields pairs of a figure's name and one sample of it."""
import tempfile
import time
from pathlib import Path

import objects
from processes import Broken, Child, Unsupported, output_of, run_to_end
from servers import in_parallel

EVENTS_PER_SECOND = 160
WRITES = "(?!GET|LIST|WATCH)[A-Z]+"
LISTS_ONLY = ["--feature-gates=WatchList=false"]
# With an etcd before 3.4.31, the server serves a watch-list only for a kind that it does not cache.
WATCH_LISTS = ["--feature-gates=WatchList=true", "--watch-cache-sizes=pods#0"]


def count_pods(bench, server, expected):
    with Child(bench.pod_counter, KUBECONFIG=server.kubeconfig) as counter:
        if int(counter.wait_for(r"^synced (\d+) pods")[1]) != expected:
            raise counter.broken(f"should have synced {expected} Pods")
        return counter.cost()


def cache(bench, cluster, plural, namespace, expected):
    """What it cost to fill an informer, and the live heap for each object afterwards."""
    with Child(bench.subject, "cache", plural, namespace, KUBECONFIG=cluster.kubeconfig) as informer:
        informer.reach(expected)
        cost = informer.cost()
        informer.wait_until_idle()
        report = informer.reach(expected)
        if report["undecodable"]:
            raise informer.broken(f"could not decode {report['undecodable']} objects")
        return cost, report["heap"] / expected


def wire_size(cluster, path):
    sample = f"{path}?limit=500"
    return len(cluster.send("GET", sample)) / len(cluster.get(sample)["items"])


def compare_informers(bench, cluster, pods, *manager_flags):
    ours = count_pods(bench, cluster, pods)
    with cluster.pod_informer(*manager_flags) as manager:
        manager.wait_for(r"Caches are synced.*PVC protection")
        theirs = manager.cost()
    yield from {"peak": ours.peak, "cpu": ours.cpu, "manager_peak": theirs.peak, "manager_cpu": theirs.cpu}.items()


def sync(bench, cluster):
    """pod-counter syncs 10,000 Pods, beside kube-controller-manager, kubectl and curl"""
    yield "wire", wire_size(cluster, "/api/v1/pods")
    for _ in bench.runs():
        yield from compare_informers(bench, cluster, bench.size.pods)
        yield "heap", cache(bench, cluster, "pods", "", bench.size.pods)[1]
        curl, _ = run_to_end(*cluster.curl("/api/v1/pods"))
        yield from {"curl_peak": curl.peak, "curl_cpu": curl.cpu}.items()
    # Only once, since it takes longer than all of the above.
    kubectl, table = run_to_end(*cluster.kubectl("get", "pods", "--all-namespaces", "--no-headers"))
    if len(table.splitlines()) != bench.size.pods:
        raise Broken(f"kubectl listed {len(table.splitlines())} Pods, not {bench.size.pods}")
    yield from {"kubectl_peak": kubectl.peak, "kubectl_cpu": kubectl.cpu}.items()


def watchlist(bench, cluster):
    """pod-counter and kube-controller-manager sync the same Pods by watch-list"""
    if int(cluster.get("/version")["minor"].rstrip("+")) < 32:
        raise Unsupported("it needs Kubernetes 1.32 or later")
    cluster.serve(*WATCH_LISTS)
    for _ in bench.runs():
        lists_before = cluster.requests_for("pods", "LIST")
        yield from compare_informers(bench, cluster, bench.size.pods, "--feature-gates=WatchListClient=true")
        if cluster.requests_for("pods", "LIST") != lists_before:
            raise Broken("a program listed the Pods, so its figures are not those of a watch-list")


def touch_pods(cluster, pods):
    start = time.monotonic()

    def touch(numbered):
        turn, metadata = numbered
        time.sleep(max(0, start + turn / EVENTS_PER_SECOND - time.monotonic()))
        cluster.send("PATCH", f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}",
                     {"metadata": {"annotations": {"touched": str(start)}}})

    in_parallel("changing Pods", touch, list(enumerate(pods)))


def cost_of_events(bench, cluster, pods, *mode):
    """The CPU of bench-subject for each change of these Pods, and that of curl."""
    version = cluster.get("/api/v1/pods?limit=1")["metadata"]["resourceVersion"]
    watch = cluster.curl(f"/api/v1/pods?watch=true&resourceVersion={version}", "--dump-header", "-")
    with Child(bench.subject, *mode, KUBECONFIG=cluster.kubeconfig) as subject, Child(*watch) as curl:
        subject.reach(bench.size.pods)
        subject.wait_until_idle()
        curl.wait_for(r"^HTTP/\S+ 200")
        before, curl_before = subject.cpu(), curl.cpu()
        touch_pods(cluster, pods)
        subject.reach(bench.size.pods + len(pods))
        return (subject.cpu() - before) / len(pods), (curl.cpu() - curl_before) / len(pods)


def events(bench, cluster):
    """Pods change 160 times a second, for an informer that reads none and an operator that reads each"""
    pods = [pod["metadata"] for pod in cluster.get(f"/api/v1/pods?limit={bench.size.events}")["items"]]
    for _ in bench.runs():
        yield from zip(("unread_cpu", "unread_curl_cpu"),
                       cost_of_events(bench, cluster, pods, "cache", "indexed-pods", ""))
        yield from zip(("cpu", "curl_cpu"), cost_of_events(bench, cluster, pods, "read-pods"))


def startup(bench, cluster):
    """an operator with one Pod starts and idles"""
    cluster.add_namespace("startup")
    pods = "/api/v1/namespaces/startup/pods"
    cluster.send("POST", pods, {"metadata": {"name": "only"}, "spec": {"containers": [{"name": "a", "image": "a"}]}})
    kubectl = cluster.kubectl("get", "pods", "--namespace=startup")
    run_to_end(*kubectl)  # Fills its discovery cache.
    for _ in bench.runs(times=3):
        with Child(bench.subject, "read-pods", "--watch-namespace=startup", KUBECONFIG=cluster.kubeconfig) as operator:
            operator.reach(1)
            yield "seconds", operator.cost().seconds
            operator.wait_until_idle()
            yield "rss", operator.rss()
            yield "private", operator.memory("RssAnon")
        yield "kubectl_seconds", run_to_end(*kubectl)[0].seconds
    cluster.send("DELETE", f"{pods}/only")
    with tempfile.NamedTemporaryFile() as stripped:
        output_of("strip", "-o", stripped.name, bench.sample_controller)
        yield "size", Path(stripped.name).stat().st_size


def apply(bench, cluster):
    """2,000 ConfigMaps each get an owned Secret"""
    count = bench.size.config_maps
    for run in bench.runs():
        namespace = f"apply-{run}"
        cluster.add_namespace(namespace)
        cluster.add_all(f"/api/v1/namespaces/{namespace}/configmaps", list(map(objects.config_map, range(count))))
        writes_before = cluster.requests_for("secrets", WRITES)
        with Child(bench.subject, "own-secrets", f"--watch-namespace={namespace}",
                   KUBECONFIG=cluster.kubeconfig) as operator:
            operator.reach(count)
            operator.wait_until_idle()
            yield "cpu", operator.cpu() / count
        yield "writes", cluster.requests_for("secrets", WRITES) - writes_before


def load_and_cache(bench, cluster, api, plural, items):
    path = f"{api}/namespaces/{plural}/{plural}"
    cluster.add_namespace(plural)
    cluster.add_all(path, items)
    yield "wire", wire_size(cluster, path)
    for _ in bench.runs():
        cost, heap = cache(bench, cluster, plural, plural, len(items))
        yield from {"peak": cost.peak, "cpu": cost.cpu, "heap": heap}.items()


def secrets(bench, cluster):
    """an informer syncs 3,000 Secrets of random bytes"""
    items = list(map(objects.random_secret, range(bench.size.secrets)))
    yield from load_and_cache(bench, cluster, "/api/v1", "secrets", items)


def custom(bench, cluster):
    """an informer syncs 10,000 custom objects"""
    cluster.add_definition(objects.ROUTE_DEFINITION)
    items = list(map(objects.route, range(bench.size.routes)))
    yield from load_and_cache(bench, cluster, "/apis/bench.example.com/v1", "routes", items)


def varied(bench, cluster):
    """pod-counter syncs 3,000 Pods that resemble each other little"""
    cluster.add_pods(list(map(objects.varied_pod, range(bench.size.varied_pods))))
    yield "wire", wire_size(cluster, "/api/v1/pods")
    for _ in bench.runs():
        yield from compare_informers(bench, cluster, bench.size.varied_pods)
        yield "heap", cache(bench, cluster, "pods", "", bench.size.varied_pods)[1]
