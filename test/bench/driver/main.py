#!/usr/bin/env python3
"""Measures what kubeloop costs. docs/performance.md has the method."""
import argparse
import collections
import contextlib
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import chart
import cluster_workloads as real
import local_workloads as local
import objects
import replay_workloads as replayed
import report
import shard_workloads as sharded
from bench import FULL, TINY, Bench
from figures import names_of
from processes import Broken, Unsupported
from progress import say
from servers import CONTROL_PLANE, ROOT, real_cluster

# The workloads of one list share a control plane. `watchlist` changes its flags, so it comes last.
ON_TYPICAL_PODS = [real.sync, real.events, real.watchlist]
ON_EMPTY_CLUSTER = [real.startup, real.apply, real.secrets, real.custom, real.varied,
                    sharded.handover, sharded.shards]
WITHOUT_CLUSTER = [replayed.scale, replayed.relist, replayed.updates, replayed.loops, replayed.delay,
                   local.fleet, sharded.leases, local.micro, local.growth, local.explore, local.store, local.build]
WORKLOADS = {each.__name__: each for each in ON_TYPICAL_PODS + ON_EMPTY_CLUSTER + WITHOUT_CLUSTER}


def parse_arguments():
    parser = argparse.ArgumentParser(
        prog="./run bench", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="workloads:\n" + "\n".join(f"  {name:10}{each.__doc__}" for name, each in WORKLOADS.items()))
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help="all but `build`, if none is named")
    parser.add_argument("--runs", type=int, help="how often to measure (default: 3)")
    parser.add_argument("--tiny", action="store_true", help="once, with a few objects: only shows that it works")
    parser.add_argument("--update-docs", action="store_true", help="write the figures and the chart in docs/")
    parser.add_argument("--hold", action="store_true", help="keep each control plane until Ctrl-C, for profiling")
    parser.add_argument("--build", type=Path, default=ROOT / "build/release", metavar="FOLDER",
                        help="the build to measure, which gets bench.json and bench.svg")
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.workloads if name not in WORKLOADS]:
        parser.error(f"there is no workload {unknown[0]!r}. Choose from {', '.join(WORKLOADS)}.")
    if arguments.runs is not None and arguments.runs < 1:
        parser.error("--runs must be at least 1")
    if arguments.tiny and arguments.update_docs:
        parser.error("the figures of --tiny mean nothing, so they cannot go in the docs")
    arguments.workloads = arguments.workloads or [name for name in WORKLOADS if name != "build"]
    return arguments


class Session:
    """Runs workloads. One that breaks is left out, and does not cost the others' figures."""

    def __init__(self, bench):
        self.bench = bench
        self.samples = {}
        self.broken = []
        self.versions = set()

    def measure(self, workload, *servers):
        name, start = workload.__name__, time.monotonic()
        say(f"{name}: {workload.__doc__}")
        samples = collections.defaultdict(list)
        try:
            for figure, value in workload(self.bench, *servers):
                samples[figure].append(value)
            if missing := [figure for figure in names_of(name) if min(samples[figure], default=0) <= 0]:
                raise Broken(f"it measured nothing for {', '.join(missing)}")
        except Unsupported as reason:
            say(f"{name} is left out: {reason}")
            return
        except (Broken, OSError) as problem:
            say(f"{name} is broken: {problem}")
            self.broken.append(name)
            return
        self.samples.update({f"{name}.{figure}": values for figure, values in samples.items()})
        say(f"  took {time.monotonic() - start:.0f} s")

    def measure_on_cluster(self, workloads, pods, hold, *flags):
        if not workloads:
            return
        say("Starting a control plane")
        with real_cluster(*flags) as cluster:
            self.versions.add(f"Kubernetes {cluster.get('/version')['gitVersion']}")
            cluster.add_pods(objects.typical_pods(self.bench.subject, pods))
            for workload in workloads:
                self.measure(workload, cluster)
            if hold:
                say(f"export KUBECONFIG={cluster.kubeconfig}   # until Ctrl-C")
                with contextlib.suppress(KeyboardInterrupt):
                    time.sleep(24 * 3600)


def publish(session, arguments):
    results = report.summarise(session.samples)
    machine = f"Measured on {', '.join([session.bench.machine(), *session.versions])}."
    print(f"\n{machine}\n\n{report.as_text(results)}")
    if arguments.tiny:
        print("These are tiny sizes, whatever the labels say. The figures mean nothing.")
    files = {arguments.build / "bench.json": json.dumps(
        {"machine": machine, "sizes": session.bench.size._asdict(), "broken": session.broken,
         "figures": [result.as_json() for result in results.values()]}, indent=1, ensure_ascii=False) + "\n"}
    if all(key in results for key in chart.PANELS):
        files[arguments.build / "bench.svg"] = chart.draw(results)
        if arguments.update_docs:
            files[ROOT / "docs/performance.svg"] = chart.draw(results)
    for path, text in files.items():
        path.write_text(text)
        say(f"Wrote {path}")
    if arguments.update_docs:
        report.update_page(ROOT / "docs/performance.md", results, machine)
        say("Updated docs/performance.md")


def main():
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    with_pods, empty, without = ([each for each in group if each.__name__ in arguments.workloads]
                                 for group in (ON_TYPICAL_PODS, ON_EMPTY_CLUSTER, WITHOUT_CLUSTER))
    if (with_pods or empty) and (status := subprocess.run([CONTROL_PLANE, "check"], check=False).returncode):
        sys.exit(status)
    size, runs = (TINY, 1) if arguments.tiny else (FULL, 3)
    session = Session(Bench(arguments.build.resolve(), size, arguments.runs or runs))
    session.measure_on_cluster(with_pods, size.pods, arguments.hold, *real.LISTS_ONLY)
    session.measure_on_cluster(empty, 0, arguments.hold)
    for workload in without:
        session.measure(workload)
    publish(session, arguments)
    if session.broken:
        sys.exit(f"Broken: {', '.join(session.broken)}")


if __name__ == "__main__":
    try:
        main()
    except (Broken, OSError) as failure:
        sys.exit(f"bench: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
