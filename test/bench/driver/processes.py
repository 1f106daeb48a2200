"""Starts programs, and reads what they cost."""
import collections
import json
import os
import queue
import re
import resource
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

PATIENCE = 240  # Seconds, for any one step.


class Broken(Exception):
    """A workload could not be measured."""


class Unsupported(Exception):
    """The control plane is too old for a workload."""


class Cost(NamedTuple):
    seconds: float
    cpu: float
    peak: int


def environment(**more):
    """Nothing may send a program through a proxy, or to a cluster or a collector of the user's."""
    kept = {name: value for name, value in os.environ.items()
            if not name.lower().endswith("_proxy") and not name.startswith(("KUBERNETES_", "OTEL_"))}
    return {**kept, "KUBECONFIG": os.devnull, **{name: str(value) for name, value in more.items()}}


def output_of(*command, **options):
    result = subprocess.run(list(map(str, command)), text=True, capture_output=True, check=False, **options)
    if result.returncode:
        raise Broken(f"{' '.join(result.args)} exited with {result.returncode}:\n"
                     f"{result.stdout[-2000:]}{result.stderr[-2000:]}")
    return result.stdout


def run_to_end(*command, **variables):
    """The cost and the output of a program, with the processes that it starts.

    A child's ru_maxrss begins at its parent's size, so the parent is the tiny GNU time.
    """
    with tempfile.NamedTemporaryFile("r") as peak:
        before, start = _cpu_of_children(), time.monotonic()
        output = output_of("time", "--format=%M", f"--output={peak.name}", *command, env=environment(**variables))
        return Cost(time.monotonic() - start, _cpu_of_children() - before, int(peak.read()) * 1024), output


def _cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Child:
    """A program that runs until its `with` block ends."""

    def __init__(self, *command, **variables):
        self.name = " ".join([Path(command[0]).name, *map(str, command[1:2])])
        self._lines = queue.SimpleQueue()
        self._last_lines = collections.deque(maxlen=15)
        self._start = time.monotonic()
        self._process = subprocess.Popen(
            list(map(str, command)), env=environment(**variables), text=True, errors="replace",
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.pid = self._process.pid
        threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def _read(self):
        for line in self._process.stdout:
            self._last_lines.append(line[:400].rstrip())
            self._lines.put(line)
        self._lines.put(None)

    def broken(self, problem):
        return Broken("\n".join([f"{self.name} {problem}. Its last lines:", *self._last_lines.copy()]))

    def check_alive(self):
        if self._process.poll() is not None:
            raise self.broken(f"exited with {self._process.returncode}")

    def wait_for(self, pattern):
        """The match in the next line that has one."""
        deadline = time.monotonic() + PATIENCE
        try:
            while (line := self._lines.get(timeout=max(0, deadline - time.monotonic()))) is not None:
                if found := re.search(pattern, line):
                    return found
        except queue.Empty:
            raise self.broken(f"did not print {pattern!r} in {PATIENCE} s") from None
        raise self.broken(f"ended before it printed {pattern!r}")

    def reach(self, count):
        """What bench-subject reports once it has done that much work. It must not have done more."""
        self.check_alive()
        print(count, file=self._process.stdin, flush=True)
        report = json.loads(self.wait_for(r"^report (.*)")[1])
        if report["count"] != count:
            raise self.broken(f"counted {report['count']}, not {count}")
        return report

    def cpu(self):
        """User and system seconds of all its threads. /proc has them only in hundredths."""
        self.check_alive()
        return time.clock_gettime(~self.pid << 3 | 2)  # The id that clock_getcpuclockid(3) gives.

    def memory(self, field):
        self.check_alive()
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.search(rf"^{field}:\s*(\d+) kB", status, re.M)[1]) * 1024

    def rss(self):
        return self.memory("VmRSS")

    def cost(self):
        """Since its exec, which starts VmHWM anew."""
        return Cost(time.monotonic() - self._start, self.cpu(), self.memory("VmHWM"))

    def wait_until_idle(self):
        for _ in range(PATIENCE * 10):
            before = self.cpu()
            time.sleep(0.1)
            if self.cpu() - before < 0.002:
                return
        raise self.broken("never came to rest")
