"""Workloads too large or too fast for a real server. Each yields a figure's name and a sample."""
import statistics
import time

from cluster_workloads import count_pods
from processes import Child
from progress import counting
from servers import replaying

UPDATE_SLICES = 10
BUSY_ROUNDS = 2500
DELAY_EVENTS_PER_SECOND = 1000


def scale(bench):
    """pod-counter syncs 100,000 Pods, beside 10,000"""
    few, many = bench.size.pods, bench.size.pods * 10
    with replaying(bench.subject, few) as small, replaying(bench.subject, many) as large:
        for _ in bench.runs():
            base, cost = count_pods(bench, small, few), count_pods(bench, large, many)
            yield from {"seconds": cost.seconds, "peak": cost.peak,
                        "base_seconds": base.seconds, "base_peak": base.peak}.items()


def relist(bench):
    """an informer of 100,000 Pods is made to list again"""
    pods = bench.size.pods * 10
    with replaying(bench.subject, pods) as server:
        for _ in bench.runs():
            with Child(bench.subject, "cache", "pods", "", KUBECONFIG=server.kubeconfig) as informer:
                informer.reach(pods)
                informer.wait_until_idle()
                steady = informer.rss()
                server.expire()
                informer.reach(pods + pods // 100)
                yield "growth", informer.cost().peak / steady


def updates(bench):
    """an informer takes in a million updates, as fast as it can"""
    pods, each = bench.size.pods, bench.size.updates // UPDATE_SLICES
    with replaying(bench.subject, pods) as server, \
            Child(bench.subject, "cache", "pods", "", KUBECONFIG=server.kubeconfig) as informer:
        informer.reach(pods)
        sizes = []
        for done in counting("tenths of the updates", range(1, UPDATE_SLICES + 1), UPDATE_SLICES):
            start = time.monotonic()
            server.update(each)
            informer.reach(pods + done * each)
            yield "rate", each / (time.monotonic() - start)
            sizes.append(informer.rss())
        yield "growth", sizes[-1] / sizes[0]


def loops(bench):
    """an operator reconciles 10,000 Pods on one loop and on two"""
    def rate(*flags):
        with Child(bench.subject, "read-pods", *flags, KUBECONFIG=server.kubeconfig) as operator:
            return (bench.size.pods - 1) / operator.reach(bench.size.pods)["seconds"]

    with replaying(bench.subject, bench.size.pods) as server:
        for _ in bench.runs():
            yield "light", rate()
            yield "one", rate(f"--rounds={BUSY_ROUNDS}")
            yield "two", rate(f"--rounds={BUSY_ROUNDS}", "--loops=2")


def delay(bench):
    """the time from an event to its reconcile, at 1,000 events a second"""
    pods, changes = bench.size.pods, bench.size.events * 2
    for _ in bench.runs():
        with replaying(bench.subject, pods) as server, \
                Child(bench.subject, "read-pods", "--delays", KUBECONFIG=server.kubeconfig) as operator:
            operator.reach(pods)
            server.update(changes, DELAY_EVENTS_PER_SECOND)
            percentiles = statistics.quantiles(operator.reach(pods + changes)["delays"], n=100, method="inclusive")
            yield "p50", percentiles[49]
            yield "p99", percentiles[98]
