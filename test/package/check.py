#!/usr/bin/env python3
"""usage: check.py BUILD_FOLDER [CHECK...]

Uses kubeloop as other projects do, in a temporary folder. BUILD_FOLDER holds a finished build.
"""
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from claims import ROOT, Failure, Skipped, expect, output_of
from images import expect_containerfile_agrees, expect_programs_run, expect_tools_read
from shipping import ship

PROVIDES = """
[provide]
dependency_names = kubeloop, kubeloop-client, kubeloop-fake
program_names = kubeloop
"""


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*")
            if path.is_file() and ".git" not in path.relative_to(folder).parts}


class User:
    """Someone with a compiler, who gets kubeloop in one way or another."""

    def __init__(self, build, home):
        self.build, self.home = build, home
        targets = json.loads((build / "meson-info/intro-targets.json").read_text())
        library = next(target for target in targets if target["name"] == "kubeloop-client")
        self.compiler = [word for word in library["target_sources"][0]["compiler"] if Path(word).name != "ccache"]
        # The system's linker, since GNU ld minds the order of libraries.
        self.environment = {name: value for name, value in os.environ.items()
                            if name != "CXX_LD" and not name.startswith("GIT_")}
        self.environment.update(CXX=shlex.join(self.compiler), GIT_CONFIG_GLOBAL=os.devnull)
        self.prefix, self.repository = self.install(), self.commit_tree()
        self.command = self.prefix / "bin/kubeloop"
        self.tutorial_lock = threading.Lock()
        own = str(next(self.prefix.rglob("kubeloop.pc")).parent)
        self.pkg_config_path = os.pathsep.join(filter(None, [own, os.environ.get("PKG_CONFIG_PATH")]))

    def run(self, *command, folder=None, **variables):
        return output_of(*command, cwd=folder or self.home, env={**self.environment, **variables})

    def install(self):
        """An install that is not where it was configured to be."""
        stage = self.home / "stage"
        self.run("meson", "install", "-C", self.build, "--no-rebuild", "--destdir", stage)
        return next(stage.rglob("bin/kubeloop")).parents[1].rename(self.home / "prefix")

    def commit_tree(self):
        """The working tree, with what is not yet committed, as a git repository."""
        folder = self.home / "kubeloop"
        shutil.copytree(ROOT, folder, symlinks=True,
                        ignore=lambda parent, _: [".git", "build", ".cache"] if Path(parent) == ROOT else ["__pycache__"])
        self.run("git", "init", "--initial-branch=main", folder=folder)
        self.run("git", "add", "--all", folder=folder)
        self.run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Copy",
                 folder=folder)
        return folder

    def new_folder(self, name):
        (self.home / name).mkdir()
        return self.home / name

    def new_project(self, name, kind, *options):
        self.run(self.command, "new", name, "--group", "example.com", "--kind", kind, *options)
        return self.home / name

    def with_subproject(self, name, wrap):
        """A configured project that also asks for the client library and the command."""
        project = self.new_project(name, "Widget")
        (project / "subprojects").mkdir()
        (project / "subprojects/kubeloop.wrap").write_text(wrap + PROVIDES)
        with (project / "meson.build").open("a") as build_file:
            build_file.write("dependency('kubeloop-client')\n"
                             "assert(find_program('kubeloop').full_path().contains('subprojects'))\n")
        # With the same units as the finished build, most need not be compiled again.
        options = json.loads((self.build / "meson-info/intro-buildoptions.json").read_text())
        unity_size, = (option["value"] for option in options if option["name"] == "unity_size")
        compiler = [str(ROOT / "test/package/reusing_compiler.py"), str(self.build), *self.compiler]
        self.run("meson", "setup", "build", "--force-fallback-for=kubeloop", "--buildtype=plain",
                 "--unity=subprojects", f"--unity-size={unity_size}", folder=project, CXX=shlex.join(compiler))
        return project

    def tutorial(self):
        """A new project with the files of the tutorial. The first check that asks for it builds it."""
        project = self.home / "tutorial"
        with self.tutorial_lock:
            if not project.exists():
                self.new_project(project.name, "Site")
                page = (ROOT / "docs/tutorial.md").read_text()
                files = re.findall(r"^```cpp\n// (\S+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
                expect("it replaces four files", [(project / name).exists() for name, _ in files] == [True] * 4)
                for name, code in files:
                    (project / name).write_text(code)
                self.configure_installed(project)
            self.run("meson", "compile", "-C", "build", folder=project)
        return project

    def test_with_meson(self, project):
        self.run("meson", "compile", "-C", "build", folder=project)
        tested = self.run("meson", "test", "-C", "build", "--verbose", folder=project)
        expect("the test explores faults", "100 runs passed" in tested)

    def configure_installed(self, project):
        self.run("meson", "setup", "build", "--buildtype=plain", "--werror", folder=project,
                 PKG_CONFIG_PATH=self.pkg_config_path)

    def expect_operator(self, project, kind):
        crds = self.run(project / f"build/{kind.lower()}-operator", "crds")
        expect(f"the operator prints the CRD of {kind}", f"kind: {kind}\n" in crds)


def check_meson(user):
    """a new project builds with Meson against an install, with no warning, and its test passes"""
    project = user.new_project("with-meson", "Cluster")
    user.new_project("with-meson", "Backup", "--add")
    user.configure_installed(project)
    user.test_with_meson(project)
    user.expect_operator(project, "Cluster")
    expect("it has the added kind", "kind: Backup\n" in user.run(project / "build/cluster-operator", "crds"))
    expect_containerfile_agrees(user.command, project, project / "build/cluster-operator")


def check_cmake(user):
    """a new project builds with CMake against an install, with no warning, and its test passes"""
    project = user.new_project("with-cmake", "EOF", "--build", "cmake")
    user.new_project("with-cmake", "Backup", "--add")
    user.run("cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={user.prefix}",
             "-DCMAKE_CXX_FLAGS=-Werror", folder=project)
    user.run("cmake", "--build", "build", folder=project)
    tested = user.run("ctest", "--test-dir", "build", "--verbose", folder=project)
    expect("the test explores faults", "100 runs passed" in tested)
    user.expect_operator(project, "EOF")


def check_tutorial(user):
    """the files of docs/tutorial.md fit a new project, and their test passes"""
    user.test_with_meson(user.tutorial())


def check_ship(user):
    """that project's chart installs, upgrades and uninstalls on a real server, and its image works there"""
    ship(user.command, user.tutorial() / "build/site-operator", user.new_folder("ship"))


def check_image(user):
    """a sample's image is small and reproducible, crane, skopeo and syft read it, and programs run in theirs"""
    expect_tools_read(user.command, user.build / "samples/cron/cron", user.new_folder("sample-image"))
    expect_programs_run(user.command, user.compiler, user.new_folder("images"))


def check_client(user):
    """a program links the client library alone, with the flags of pkg-config"""
    flags = user.run("pkg-config", "--cflags", "--libs", "kubeloop-client", PKG_CONFIG_PATH=user.pkg_config_path)
    expect("it does not bring the runtime", "-lkubeloop" not in shlex.split(flags))
    user.run(*user.compiler, "-std=c++20", ROOT / "samples/pod-counter/main.cpp", *shlex.split(flags))


def check_headers(user):
    """the install has every public header, and nothing else among them"""
    trees = [ROOT / "lib/include", ROOT / "runtime/include", user.build / "lib/include"]
    public = {str(path.relative_to(tree)) for tree in trees for path in tree.rglob("*.hpp")}
    differences = public ^ set(files_in(user.prefix / "include"))
    expect(f"none is missing or spare: {sorted(differences)}", not differences)


def check_git(user):
    """a new project builds kubeloop from a git URL, and its test passes"""
    project = user.with_subproject("with-git", f"[wrap-git]\nurl = {user.repository.as_uri()}\nrevision = main\n")
    for entry in json.loads((project / "build/compile_commands.json").read_text()):
        if entry["output"].startswith("subprojects/"):
            expect(f"no sample or test is built: {entry['output']}",
                   not re.match(r"subprojects/kubeloop/(samples|test)/", entry["output"]))
            expect(f"warnings are no errors in {entry['output']}",
                   re.findall(r" -W(?:no-)?error\b", entry["command"])[-1:] != [" -Werror"])
    user.test_with_meson(project)
    user.expect_operator(project, "Widget")
    installed = json.loads((project / "build/meson-info/intro-installed.json").read_text())
    expect(f"the project installs only its operator: {installed}", len(installed) == 1)


def check_dist(user):
    """a dist archive has the very files of a clone, and configures as a subproject"""
    build = user.home / "dist-build"
    user.run("meson", "setup", build, user.repository, "-Dtests=false", "-Dsamples=false")
    user.run("meson", "dist", "-C", build, "--no-tests")
    archive, = (build / "meson-dist").glob("*.tar.xz")
    name = archive.name.removesuffix(".tar.xz")
    digest = Path(f"{archive}.sha256sum").read_text().split()[0]
    project = user.with_subproject(
        "with-dist", f"[wrap-file]\ndirectory = {name}\nsource_url = {archive.as_uri()}\n"
                     f"source_filename = {archive.name}\nsource_hash = {digest}\n")
    # The check "git" builds these files, so they need not be built again.
    user.run("git", "clone", user.repository.as_uri(), "clone")
    cloned, unpacked = files_in(user.home / "clone"), files_in(project / "subprojects" / name)
    unpacked.pop(".meson-subproject-wrap-hash.txt", None)
    differences = sorted({path for path, _ in cloned.items() ^ unpacked.items()})
    expect(f"no file differs: {differences}", not differences)


def outcome_of(user, check):
    start, outcome, cause = time.monotonic(), "ok", None
    try:
        check(user)
    except Failure as error:
        outcome, cause = "FAILED", error
    except Skipped as error:
        outcome, cause = "FAILED" if os.environ.get("CI") == "true" else "skipped", error
    line = f"{outcome:7} {time.monotonic() - start:4.0f} s  {check.__doc__}"
    print(f"{line}\n{cause}" if cause else line, flush=True)
    return outcome


def main():
    checks = {"git": check_git, "tutorial": check_tutorial, "ship": check_ship, "meson": check_meson,
              "cmake": check_cmake, "dist": check_dist, "image": check_image, "client": check_client,
              "headers": check_headers}
    chosen = [name for name in checks if name in sys.argv[2:]] or list(checks)
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(checks):
        sys.exit(__doc__ + "\n" + "\n".join(f"  {name:8} {check.__doc__}" for name, check in checks.items()))
    # Two at a time, the long ones first.
    with tempfile.TemporaryDirectory() as home, ThreadPoolExecutor(2) as pool:
        user = User(Path(sys.argv[1]).resolve(), Path(home))
        outcomes = Counter(pool.map(lambda name: outcome_of(user, checks[name]), chosen))
    skipped = f", {outcomes['skipped']} skipped" if outcomes["skipped"] else ""
    print(f"tests: {outcomes['ok']} passed, {outcomes['FAILED']} failed{skipped}")
    sys.exit(1 if outcomes["FAILED"] else 0)


main()
