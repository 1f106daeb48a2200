#!/usr/bin/env python3
"""usage: reusing_compiler.py BUILD_FOLDER COMPILER ARGUMENT...

Compiles, unless BUILD_FOLDER has compiled the same preprocessed text with the same options for the
subproject's twin there. It then copies that object. A compiler cache cannot, since the paths differ.
"""
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

SUBPROJECT = "subprojects/kubeloop/"


def without(words: list[str], *options: str) -> list[str]:
    """Leaves out these options and their values."""
    return [word for before, word in zip(["", *words], words) if word not in options and before not in options]


def code_options(words: list[str]) -> set[str]:
    """Those that change an object in a way that its preprocessed text does not show."""
    return {word for word in words if re.match(r"-(f(?!(color-)?diagnostics|\w+-prefix-map)|m|O[^0]|g|std=)", word)}


def preprocessed(words: list[str], folder: Path, source: Path) -> bytes:
    """With the paths that `__FILE__` gives made relative to the source tree."""
    command = ["-E" if word == "-c" else word for word in without(words, "-o") if Path(word).name != "ccache"]
    text = subprocess.run([*command, "-P"], cwd=folder, stdout=subprocess.PIPE, check=True).stdout
    for prefix in (folder / os.path.relpath(source, folder), source, os.path.relpath(source, folder)):
        text = text.replace(f'"{prefix}/'.encode(), b'"')
    return text


def reuse(build: Path, words: list[str]) -> bool:
    output = words[words.index("-o") + 1] if "-c" in words and "-o" in words else ""
    if not output.startswith(SUBPROJECT):
        return False
    name = output.removeprefix(SUBPROJECT)
    twins = [shlex.split(entry["command"]) for entry in json.loads((build / "compile_commands.json").read_text())
             if entry["output"] == name]
    if not twins or not (build / name).exists() or code_options(twins[0]) != code_options(words):
        return False
    twin = [word for word in without(twins[0], "-MQ", "-MF") if word != "-MD"]
    source = Path(json.loads((build / "meson-info/meson-info.json").read_text())["directories"]["source"])
    # The first of these also writes the list of headers that Ninja asks for.
    if preprocessed(words, Path.cwd(), Path.cwd().parent / SUBPROJECT) != preprocessed(twin, build, source):
        return False
    shutil.copyfile(build / name, output)
    return True


if not reuse(Path(sys.argv[1]), sys.argv[2:]):
    os.execvp(sys.argv[2], sys.argv[2:])
