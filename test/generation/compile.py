#!/usr/bin/env python3
"""usage: compile.py ROUND_TRIP_PROGRAM PATH

Compiles what a test has just written, with the commands that built the program round-trip.
A file is only checked. A folder's sources and kinds_under_test.hpp give FOLDER/round-trip.
"""
import json
import shlex
import subprocess
import sys
from pathlib import Path

program, path = (Path(word).resolve() for word in sys.argv[1:])
build = next(folder for folder in program.parents if (folder / "build.ninja").exists())
targets = json.loads((build / "meson-info/intro-targets.json").read_text())
target = next(target for target in targets if target["name"] == program.name)
cpp = next(part for part in target["target_sources"] if part.get("language") == "cpp")
compiler = [word for word in cpp["compiler"] if Path(word).name != "ccache"]


def run(*words):
    if subprocess.run([str(word) for word in words], cwd=build, check=False).returncode:
        sys.exit(1)


if path.is_file():
    run(*compiler, *cpp["parameters"], "-fsyntax-only", path)
    sys.exit()

sources = [*sorted(path.glob("*.cpp")), Path(__file__).resolve().with_name("round_trip.cpp")]
objects = [path / (source.stem + ".o") for source in sources]
for source, output in zip(sources, objects):
    run(*compiler, f"-I{path}", *cpp["parameters"], "-c", source, "-o", output)

commands = subprocess.check_output(["ninja", "-t", "commands", "-s", program.relative_to(build)],
                                   cwd=build, text=True)
link = [word for word in shlex.split(commands) if not word.endswith(".o")]
at = link.index("-o") + 1
run(*link[:at], path / program.name, *objects, *link[at + 1:])
