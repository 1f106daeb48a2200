"""Runs an image as a container runtime would, with bubblewrap."""
import json
import stat
import tarfile
from pathlib import Path

from claims import expect, output_of, tool


class Container:
    """An archive as crane unpacks it, with the settings that skopeo reads from it."""

    def __init__(self, archive: Path, folder: Path) -> None:
        self.root = folder / "root"
        self.root.mkdir(parents=True)
        with archive.open("rb") as image:
            output_of(tool("crane"), "export", "-", folder / "files.tar", stdin=image)
        output_of("tar", "--extract", "--same-permissions", "--file", folder / "files.tar", "-C", self.root)
        # In a user namespace the files belong to the program's own user, who could read any of them.
        with tarfile.open(folder / "files.tar") as files:
            for file in files:
                expect(f"any user may use {file.name}", file.mode & stat.S_IROTH and
                       bool(file.mode & stat.S_IXUSR) == bool(file.mode & stat.S_IXOTH))
        inspected = output_of(tool("skopeo"), "--tmpdir", folder, "inspect", "--config", f"oci-archive:{archive}")
        self.settings = json.loads(inspected)["config"]

    def command(self, arguments: list[str], variables: dict[str, str], mounts: dict[str, Path],
                *options: str) -> list[str]:
        """Runs the entry point as the image's user, on a read-only root. `options` go to bubblewrap."""
        user, group = self.settings["User"].split(":")
        words = [str(tool("bwrap")), "--unshare-user", "--uid", user, "--gid", group, "--cap-drop", "ALL",
                 "--die-with-parent", "--ro-bind", str(self.root), "/", "--ro-bind", "/proc", "/proc",
                 "--tmpfs", "/dev", "--dev-bind", "/dev/null", "/dev/null",
                 "--chdir", self.settings["WorkingDir"], "--clearenv", *options]
        for place in ("dev", "proc"):
            (self.root / place).mkdir(exist_ok=True)
        for place, source in mounts.items():
            mount_point = self.root / place.lstrip("/")
            if source.is_dir():
                mount_point.mkdir(parents=True, exist_ok=True)
            else:
                mount_point.touch()
            words += ["--ro-bind", str(source), place]
        for name, value in (dict(entry.split("=", 1) for entry in self.settings["Env"]) | variables).items():
            words += ["--setenv", name, value]
        return [*words, "--", *self.settings["Entrypoint"], *arguments]
