"""Workloads that need no server. Each yields pairs of a figure's name and one sample of it."""
import json
import shlex
import shutil
import tempfile
from pathlib import Path

from figures import names_of
from processes import Broken, environment, output_of, run_to_end
from progress import say
from servers import ROOT

SECONDS_IN = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}


def fleet(bench):
    """an operator serves 200 fake clusters over TLS, and then half of them go down"""
    for _ in bench.runs():
        yield from json.loads(output_of(bench.fleet, "measure", bench.size.members, env=environment())).items()


def cpu_times(report):
    for result in json.loads(report)["benchmarks"]:
        if result.get("error_occurred"):
            raise Broken(f"{result['name']} failed: {result['error_message']}")
        if result["run_type"] == "iteration":
            yield result["name"], result["cpu_time"] * SECONDS_IN[result["time_unit"]]


def micro(bench):
    """cache reads, the queue and the decoders, by Google Benchmark"""
    report = output_of(bench.micro_bench, "--benchmark_format=json",
                       f"--benchmark_filter=^({'|'.join(names_of('micro'))})$",
                       f"--benchmark_repetitions={bench.run_count}",
                       f"--benchmark_min_time={bench.size.micro_seconds}")
    yield from cpu_times(report)


def growth(bench):
    """lists, merges and comparisons, at one and at ten times a size"""
    report = output_of(bench.micro_bench, "--benchmark_format=json", "--benchmark_filter=^growth_",
                       f"--benchmark_repetitions={bench.run_count}",
                       f"--benchmark_min_time={bench.size.micro_seconds}",
                       env=environment(KUBELOOP_GROWTH=bench.size.pods // 10))
    for name, seconds in cpu_times(report):
        yield name.removeprefix("growth_"), seconds


def explore(bench):
    """the sample controller's test runs under explore, on one core and on two"""
    for _ in bench.runs():
        report = output_of(bench.micro_bench, "--benchmark_format=json", "--benchmark_filter=^explored_runs/",
                           f"--benchmark_min_time={8 * bench.size.micro_seconds}")
        one, two = (result["items_per_second"] for result in json.loads(report)["benchmarks"])
        yield "one_core", one
        yield "two_cores", two
        yield "speedup", two / one


def store(bench):
    """the whole life of the Store sample runs under explore, on one core"""
    for _ in bench.runs():
        report = output_of(bench.micro_bench, "--benchmark_format=json", "--benchmark_filter=^store_lifecycle",
                           f"--benchmark_min_time={60 * bench.size.micro_seconds}")
        yield "runs", json.loads(report)["benchmarks"][0]["items_per_second"]


def build(bench):
    """a copy of the sources is built with no compiler cache, and again after a change"""
    settings = {"CXX": shlex.join(bench.compiler), "CCACHE_DISABLE": 1}
    if bench.uses_lld:
        settings["CXX_LD"] = "lld"
    with tempfile.TemporaryDirectory(prefix="kubeloop-bench-") as folder:
        source, output = Path(folder, "source"), Path(folder, "build")
        shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns("build", ".git", ".cache"))
        compile_operator = ["meson", "compile", "-C", output, "sample-controller"]
        say("  building, which takes minutes")
        setup, _ = run_to_end("meson", "setup", output, source, "--buildtype=release", "-Dtests=false",
                              "--unity=on", "--unity-size=12", **settings)
        yield "cold", setup.cpu + run_to_end(*compile_operator, **settings)[0].cpu
        for run in bench.runs():
            with open(source / "samples/sample-controller/foo_reconciler.hpp", "a") as reconciler:
                print(f"inline int change_{run} = {run};", file=reconciler)
            yield "again", run_to_end(*compile_operator, **settings)[0].seconds
