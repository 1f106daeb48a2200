"""How a check runs programs, fails and skips."""
import shlex
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]


class Failure(Exception):
    pass


class Skipped(Exception):
    """What the check needs cannot be had here."""


def expect(claim: str, holds: object) -> None:
    if not holds:
        raise Failure(f"This does not hold: {claim}")


def output_of(*command: str | Path, **options: Any) -> str:
    words = [str(word) for word in command]
    result = subprocess.run(words, text=True, errors="replace", capture_output=True, check=False, **options)
    if result.returncode == 77:
        raise Skipped(result.stderr.strip())
    if result.returncode:
        raise Failure(f"{shlex.join(words)} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def tool(name: str) -> Path:
    package = {"bwrap": "bubblewrap=0.11", "crane": "crane=0.21", "helm": "kubernetes-helm=4",
               "skopeo": "skopeo=1.22", "syft": "syft=1.44"}[name]
    return Path(output_of(ROOT / "tools/conda-program", package, name).strip())
