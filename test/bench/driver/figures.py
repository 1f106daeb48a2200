"""Every figure that the benchmark reports, in order. Targets are for the terminal, and stay out of the docs."""
from typing import NamedTuple, Optional

# Samples are in seconds, bytes or plain numbers.
UNITS = {"MiB": 2**20, "B": 1, "s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9, "/s": 1, "KiB/s": 2**10, "×": 1, "": 1}


class Figure(NamedTuple):
    key: str  # The workload, a dot, and the name under which it yields samples.
    label: str
    unit: str
    at_most: Optional[float] = None
    at_least: Optional[float] = None
    # The figure that this one stands beside. The target is then for that one divided by this one.
    beside: Optional[str] = None


MANAGER = "kube-controller-manager"

FIGURES = [
    Figure("sync.peak", "Sync 10,000 Pods by list: peak RSS", "MiB"),
    Figure("sync.manager_peak", MANAGER, "MiB", at_most=0.0625, beside="sync.peak"),
    Figure("sync.kubectl_peak", "kubectl", "MiB", beside="sync.peak"),
    Figure("sync.curl_peak", "curl", "MiB", beside="sync.peak"),
    Figure("sync.cpu", "Sync 10,000 Pods by list: CPU", "s"),
    Figure("sync.manager_cpu", MANAGER, "s", at_most=0.2, beside="sync.cpu"),
    Figure("sync.kubectl_cpu", "kubectl", "s", beside="sync.cpu"),
    Figure("sync.curl_cpu", "curl", "s", beside="sync.cpu"),
    Figure("sync.heap", "Live heap per Pod", "B", at_most=1200),
    Figure("sync.wire", "on the wire", "B", beside="sync.heap"),
    Figure("watchlist.peak", "Sync 10,000 Pods by watch-list: peak RSS", "MiB"),
    Figure("watchlist.manager_peak", MANAGER, "MiB", beside="watchlist.peak"),
    Figure("watchlist.cpu", "Sync 10,000 Pods by watch-list: CPU", "s"),
    Figure("watchlist.manager_cpu", MANAGER, "s", beside="watchlist.cpu"),
    Figure("events.unread_cpu", "Watch event that nobody reads: CPU", "µs"),
    Figure("events.unread_curl_cpu", "curl", "µs", at_most=1.5, beside="events.unread_cpu"),
    Figure("events.cpu", "Watch event and reconcile: CPU", "µs"),
    Figure("events.curl_cpu", "curl", "µs", at_most=1.9, beside="events.cpu"),
    Figure("startup.rss", "Idle operator: RSS", "MiB", at_most=12),
    Figure("startup.private", "Idle operator: RSS less mapped files", "MiB"),
    Figure("startup.seconds", "From exec to first reconcile", "ms", at_most=40),
    Figure("startup.kubectl_seconds", "kubectl get", "ms", beside="startup.seconds"),
    Figure("startup.size", "Stripped minimal operator", "MiB", at_most=5),
    Figure("apply.cpu", "2,000 owned Secrets: CPU for each", "µs", at_most=190),
    Figure("apply.writes", "2,000 owned Secrets: writes", "", at_most=2000),
    Figure("secrets.peak", "Sync 3,000 random Secrets: peak RSS", "MiB"),
    Figure("secrets.cpu", "Sync 3,000 random Secrets: CPU", "s"),
    Figure("secrets.heap", "Live heap per Secret", "B"),
    Figure("secrets.wire", "on the wire", "B", beside="secrets.heap"),
    Figure("custom.peak", "Sync 10,000 custom objects: peak RSS", "MiB"),
    Figure("custom.cpu", "Sync 10,000 custom objects: CPU", "s"),
    Figure("custom.heap", "Live heap per custom object", "B"),
    Figure("custom.wire", "on the wire", "B", beside="custom.heap"),
    Figure("varied.peak", "Sync 3,000 varied Pods: peak RSS", "MiB"),
    Figure("varied.manager_peak", MANAGER, "MiB", beside="varied.peak"),
    Figure("varied.cpu", "Sync 3,000 varied Pods: CPU", "s"),
    Figure("varied.manager_cpu", MANAGER, "s", beside="varied.cpu"),
    Figure("varied.heap", "Live heap per varied Pod", "B", at_most=3700),
    Figure("varied.wire", "on the wire", "B", beside="varied.heap"),
    Figure("scale.seconds", "Sync 100,000 replayed Pods: time", "s"),
    Figure("scale.base_seconds", "10,000", "s", at_most=11, beside="scale.seconds"),
    Figure("scale.peak", "Sync 100,000 replayed Pods: peak RSS", "MiB"),
    Figure("scale.base_peak", "10,000", "MiB", at_most=11, beside="scale.peak"),
    Figure("relist.growth", "Relist: peak over steady RSS", "×", at_most=1.3),
    Figure("updates.growth", "RSS after a million updates over 100,000", "×", at_most=1.05),
    Figure("updates.rate", "Most watch events on one loop", "/s", at_least=39_000),
    Figure("loops.light", "Light reconciles on one loop", "/s"),
    Figure("loops.two", "CPU-bound reconciles on two loops", "/s"),
    Figure("loops.one", "on one", "/s", at_least=1.7, beside="loops.two"),
    Figure("delay.p50", "From event to reconcile: median", "µs"),
    Figure("delay.p99", "From event to reconcile: 99th percentile", "µs"),
    Figure("fleet.heap", "Live heap per idle member of 200", "MiB", at_most=1),
    Figure("fleet.rss", "RSS per idle member of 200", "MiB", at_most=1),
    Figure("fleet.half_down", "From a change to its child's, with half of the members down", "ms"),
    Figure("fleet.all_up", "with all up", "ms", at_most=1.5, beside="fleet.half_down"),
    Figure("shards.cache", "30,000 objects: cache bytes of the fullest of four replicas", "MiB"),
    Figure("shards.one_cache", "of one replica", "MiB", at_most=0.3, beside="shards.cache"),
    Figure("shards.rss", "RSS of the largest of four replicas", "MiB"),
    Figure("shards.one_rss", "of one replica", "MiB", beside="shards.rss"),
    Figure("shards.rate", "Reconciles that wait 10 ms, on four replicas", "/s"),
    Figure("shards.one_rate", "on one", "/s", at_least=3.6, beside="shards.rate"),
    *(Figure(f"{workload}.{name}", f"{objects} objects: from {label}", "s", at_most=target)
      for workload, objects in (("shards", "30,000"), ("handover", "1,000"))
      for name, label, target in (("clean_held", "a stop until its buckets are held", None),
                                  ("clean", "a stop until its keys are reconciled", 2),
                                  ("crash_held", "a crash until its buckets are held", None),
                                  ("crash", "a crash until its keys are reconciled", 20))),
    Figure("leases.requests", "Lease requests of 50 replicas", "/s"),
    Figure("leases.base_requests", "of 10", "/s", at_most=5.5, beside="leases.requests"),
    Figure("leases.bytes", "Lease bytes of 50 replicas", "KiB/s"),
    Figure("leases.base_bytes", "of 10", "KiB/s", at_most=5.5, beside="leases.bytes"),
    Figure("micro.cache_get_hot", "Get a Pod read lately", "ns", at_most=100),
    Figure("micro.cache_get_cycling_packed", "Get each of 10,000 in turn, packed", "ns", at_most=26_000),
    Figure("micro.cache_get_cycling_decoded", "Get each of 10,000 in turn, decoded", "ns", at_most=200),
    Figure("micro.cache_scan_packed", "Scan 10,000 Pods, packed", "ms"),
    Figure("micro.cache_scan_decoded", "decoded", "ms", beside="micro.cache_scan_packed"),
    Figure("micro.queue_add_get_done", "Queue add, get and done, with metrics", "ns", at_most=250),
    Figure("micro.make_tls_transport", "Make a transport that trusts the system's authorities", "µs", at_most=1000),
    Figure("micro.decode_pod_protobuf", "Decode a Pod from protobuf", "µs", at_most=20),
    Figure("micro.decode_pod_json", "Decode a Pod from JSON", "µs", at_most=60),
    *(figure for name, label in (("labels", "One list by label for each of 10,000 objects"),
                                 ("label_keys", "The same, each with a label key of its own"),
                                 ("namespaces", "One list of 5,000 objects in 500 watched namespaces"),
                                 ("start", "Start an operator that watches 500 namespaces"),
                                 ("status", "Merge a status list of 10,000 items with another's change"),
                                 ("apply", "Compare an apply of 10,000 list items"),
                                 ("extract", "Extract and change 10,000 list items"),
                                 ("ownership", "Read and unite the managed fields of 10,000 list items"),
                                 ("patch", "Remove 10,000 members by a merge patch"),
                                 ("echoes", "Recognise 10,000 writes of one reconcile"))
      for figure in (Figure(f"growth.{name}/10", label, "ms"),
                     Figure(f"growth.{name}/1", "a tenth of that", "ms", beside=f"growth.{name}/10"))),
    Figure("explore.one_core", "Explored runs of the sample, on one core", "/s", at_least=244),
    Figure("explore.two_cores", "On two cores", "/s", at_least=440),
    Figure("explore.speedup", "Two cores against one", "×", at_least=1.8),
    Figure("store.runs", "Explored runs of a Store's whole life", "/s", at_least=25),
    Figure("build.cold", "Cold build: CPU", "s", at_most=500),
    Figure("build.again", "Rebuild after a one-line change", "s", at_most=4),
]


def workload_of(figure):
    return figure.key.partition(".")[0]


def names_of(workload):
    return [figure.key.partition(".")[2] for figure in FIGURES if workload_of(figure) == workload]
