#!/usr/bin/env python3
"""usage: check.py BUILD_FOLDER CHECK

Checks of the source tree itself. Those that compile need a finished build.

  modules                  modules include only earlier ones; public headers, no heavy library
  docs                     the C++ blocks of README.md and docs/ compile
  mistakes                 the first error of each case in mistakes.txt names its fix
  refused COMPILER         Meson and the headers refuse that compiler
  lint CLANG_TIDY [FILE...]  clang-tidy finds nothing, and each public header compiles alone
"""
import functools
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TREES = ["lib", "runtime", "codegen", "samples", "test"]
MODULES = {
    "lib": "base loop object api http config client cache leader fake".split(),
    "runtime": "observe queue events shard cluster controller webhook manager install chart command harness".split(),
}
HEAVY = re.compile(
    r"boost/(beast|asio/(ssl|ip)|asio\.hpp|json\.hpp)|(openssl|nghttp2|yaml-cpp|spdlog|CLI|fmt)/")
# Parsing the headers is most of clang-tidy's work, so it reads this many sources at a time.
SOURCES_PER_UNIT = 48
# The public headers that take longest to parse, and that many others include.
PRECOMPILED = [f"kubeloop/{name}.hpp" for name in
               ["loop/task", "object/json", "generated/meta.v1", "generated/core.v1", "client/client", "operator"]]


def run(command, **options):
    return subprocess.run([str(word) for word in command], text=True, errors="replace", check=False,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)


def in_parallel(function, items):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return [problem for problems in pool.map(function, items) for problem in problems]


class Build:
    """What Meson says about a build folder."""

    def __init__(self, folder):
        self.folder = Path(folder).resolve()
        self.targets = {}
        for target in json.loads((self.folder / "meson-info/intro-targets.json").read_text()):
            for part in target["target_sources"]:
                if part.get("language") == "cpp" and ROOT / "subprojects" not in Path(target["defined_in"]).parents:
                    # The command and the runtime library are both named kubeloop.
                    self.targets[target["name"] if target["type"] == "executable" else "lib" + target["name"]] = part

    def flags(self, target):
        return [flag for flag in self.targets[target]["parameters"] if "color" not in flag]

    def sources(self, target):
        """The hand-written sources. Of a unity build, Meson names only the files that include them."""
        part = self.targets[target]
        for path in map(Path, part["sources"] + part["generated_sources"]):
            names = re.findall(r"#include ?<(.*)>", path.read_text()) if "-unity" in path.name else [path]
            paths = [(self.folder / name).resolve() for name in names]
            yield from (path for path in paths if self.folder not in path.parents)

    def user_compiler(self):
        """The command that compiles with only the public headers in reach."""
        private = re.compile(r"-I.*/(lib/src|runtime/src|test)")
        return self.targets["unit-tests"]["compiler"] + [
            flag for flag in self.flags("unit-tests") if not private.fullmatch(flag)]

    def compile_as_user(self, text, *more_flags):
        """The compiler's complaints about `text`."""
        result = run([*self.user_compiler(), *more_flags, "-fsyntax-only", "-xc++", "-"],
                     input=text, cwd=self.folder)
        return [result.stdout] if result.returncode else []

    def precompile(self, header, text):
        """Writes a header, and makes `-include` of it quick. Returns the compiler's complaints."""
        header.write_text(text)
        compiler = self.user_compiler()
        eager = ["-fpch-instantiate-templates"] if "clang" in " ".join(self.targets["unit-tests"]["compiler"]) else []
        result = run([*compiler, *eager, "-xc++-header", header, "-o", f"{header}.gch"], cwd=self.folder)
        return [result.stdout] if result.returncode else []

    def leading_includes(self, text):
        """The public headers that `text` includes before its first line of code, directly or not."""
        top = re.match(r"(?:(?:#include .*|#line .*|#pragma once|//.*|)\n)*", text)[0]
        names = re.findall(r"^#include <(kubeloop/.*?)>", top, re.M)
        return set(names).union(*map(self.included_by, names))

    @functools.cache
    def included_by(self, name):
        paths = [base / tree / "include" / name for base in (ROOT, self.folder) for tree in MODULES]
        return self.leading_includes("".join(path.read_text() for path in paths if path.exists()))

    def compile_all_as_user(self, units, *more_flags):
        """Takes pairs of a text and its leading includes. Only some of those come precompiled, so no
        text is given a header that it forgot."""
        shared = [tuple(name for name in PRECOMPILED if name in included) for _, included in units]
        with tempfile.TemporaryDirectory() as folder:
            headers = {names: Path(folder, f"{number}.hpp")
                       for number, (names, users) in enumerate(Counter(shared).items()) if names and users > 2}

            def precompile(names):
                return self.precompile(headers[names], "".join(f"#include <{name}>\n" for name in names))

            def attempt(pair):
                (text, _), names = pair
                return self.compile_as_user(text, *more_flags, *(["-include", headers[names]] if names in headers else []))

            return in_parallel(precompile, headers) or in_parallel(attempt, zip(units, shared))


def module_of(path):
    """The rank and name of a file's module. Headers above the modules come last in their tree."""
    tree, *rest = path.relative_to(ROOT).parts
    folders = rest[2:-1] if rest[0] == "include" else rest[1:-1]
    name = folders[0] if folders else MODULES[tree][-1]
    if (tree, name) == ("runtime", "fake"):
        name = "harness"
    if name not in MODULES[tree]:
        sys.exit(f"{path}: the module {name} has no place in MODULES, in {__file__}")
    return sum(MODULES.values(), []).index(name), name


def check_modules(_build):
    folders = [ROOT / tree / part for tree in MODULES for part in ("include", "src")]
    files = {str(path.relative_to(folder)): path for folder in folders for path in folder.rglob("*.[ch]pp")}
    sharing = ROOT / "test/source/shared-headers.txt"
    lines = [line.split() for line in sharing.read_text().splitlines() if line and line[0] != "#"]
    shared = {header: modules or MODULES["runtime"] for header, *modules in lines}
    for name, path in sorted(files.items()):
        rank, module = module_of(path)
        for included in re.findall(r'^#include [<"](.*?)[>"]', path.read_text(), re.M):
            target = files.get(included)
            if included.startswith("kubeloop/api/"):
                target = ROOT / "lib/include" / included
            if target and module_of(target)[0] > rank:
                yield f"{path}: {module} may not include {included}, which is of a later module"
            if (target and ROOT / "lib/src" in target.parents and module in MODULES["runtime"]
                    and module not in shared.get(included, [])):
                yield f"{path}: {included} is private to lib. {sharing} names those that {module} may include"
            if name.startswith("kubeloop/") and HEAVY.match(included):
                yield f"{path}: {included} is too heavy for a public header"
    promised = "".join(path.read_text() for path in (ROOT / "test/compatibility").glob("*.[ch]pp"))
    for name in sorted(files):
        if name.startswith("kubeloop/") and "/detail/" not in name and f"#include <{name}>" not in promised:
            yield f"{files[name]}: this header is public, so use it in a new file of test/compatibility"


def code_of(page):
    """A page's C++ blocks as one unit, whose line numbers are the page's."""
    text = page.read_text()
    blocks = []
    for block in re.finditer(r"^ *```(?:cpp|c\+\+)\s*?\n(.*?)^ *```", text, re.M | re.S):
        line = text.count("\n", 0, block.start(1)) + 1
        # A page may show several files of one project, in the order in which they include each other.
        code = re.sub(r'^#(pragma once|include ".*")$', "", block[1], flags=re.M)
        # Such a project may have several programs.
        if any("int main(" in earlier for earlier in blocks):
            code = code.replace("int main(", f"int main_{line}(")
        blocks.append(f"#line {line} {json.dumps(str(page.relative_to(ROOT)))}\n{code}")
    return "".join(blocks)


def check_docs(build):
    pages = [*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("samples/*/README.md")]
    units = [(code, build.leading_includes(code)) for code in map(code_of, sorted(pages)) if code]
    # An example names values to show their types, and need not go on to use them.
    return build.compile_all_as_user(units, "-Wno-unused", "-Wno-unused-parameter")


def check_mistakes(build):
    prelude, *cases = re.split(r"^== ", (ROOT / "test/source/mistakes.txt").read_text(), flags=re.M)

    def attempt(case):
        claim, expected, code = case.split("\n", 2)
        output = "".join(build.compile_as_user(code, "-include", header, "-Werror", "-Wno-unused-parameter"))
        first = re.search(r"error: .*|\Z", output)[0]
        right = not output if expected == "compiles" else expected.removeprefix("error: ") in first
        return [] if right else [f"{claim}\nexpected: {expected}\n{output or 'It compiled.'}"]

    with tempfile.TemporaryDirectory() as folder:
        # Precompiled, so that a case takes a fraction of a second.
        header = Path(folder, "prelude.hpp")
        return build.precompile(header, prelude) or in_parallel(attempt, cases)


def check_refused(_build, compiler):
    with tempfile.TemporaryDirectory() as folder:
        attempts = {
            "Meson": run(["meson", "setup", folder, ROOT], env={**os.environ, "CXX": compiler, "CXX_LD": "bfd"}),
            "The headers": run([compiler, "-std=c++20", "-E", "-o", os.devnull, f"-I{ROOT}/lib/include", "-xc++", "-"],
                               input="#include <kubeloop/loop/task.hpp>"),
        }
    for who, result in attempts.items():
        if result.returncode == 0 or "Use Clang 19 or GCC 13" not in result.stdout:
            yield f"{who} did not refuse {compiler} and name the fix:\n{result.stdout}"


def check_headers(build, files):
    """Generated headers are public too."""
    folders = [base / tree for base in (ROOT, build.folder) for tree in MODULES]
    headers = [path for folder in folders for path in sorted(folder.rglob("*.hpp"))
               if "kubeloop" in path.relative_to(folder).parts and (not files or path in files)]
    return build.compile_all_as_user([(f'#include "{path}"\n', build.leading_includes(path.read_text()))
                                      for path in headers])


def tidy_units(build, files):
    """Pairs of a target and some of its sources. A file of no target is read as a unit test is."""
    left = set(files or (path for tree in TREES for path in (ROOT / tree).rglob("*.cpp")))
    for target in build.targets:
        sources = [path for path in build.sources(target) if path in left]
        left -= set(sources)
        units = -(-len(sources) // SOURCES_PER_UNIT)
        for unit in range(units):
            yield target, sources[unit * len(sources) // units:(unit + 1) * len(sources) // units]
    for path in sorted(left):
        yield "unit-tests", [path]


def check_tidy(build, clang_tidy, files):
    def tidy(unit):
        target, sources = unit
        with tempfile.NamedTemporaryFile("w", suffix=".cpp") as file:
            file.writelines(f'#include "{source}"\n' for source in sources)
            file.flush()
            # It may be of another release than the compiler, whose warnings and precompiled headers are its own.
            flags = [flag for flag in build.flags(target) if not re.search(r"^-W|^-include-pch$|\.pch$", flag)]
            result = run([clang_tidy, "--quiet", f"--config-file={ROOT}/.clang-tidy", file.name, "--", *flags, "-w"],
                         cwd=build.folder)
        # Each finding is its first line and all that follows, up to the next.
        findings = re.split(r"^(?=\S.*:\d+:\d+: (?:warning|error): )", result.stdout, flags=re.M)[1:]
        if result.returncode and not findings:
            return [f"clang-tidy failed on {target}:\n{result.stdout}"]
        return [finding.rstrip() for finding in findings
                if "[clang-diagnostic-error]" in finding or not is_generated(finding.split(":")[0])]

    def is_generated(path):
        return build.folder in (build.folder / path).resolve().parents

    units = sorted(tidy_units(build, files), key=lambda unit: -len(unit[1]))
    # A finding in a header comes once from each unit that includes it.
    return sorted({finding.splitlines()[0]: finding for finding in in_parallel(tidy, units)}.values())


def check_lint(build, clang_tidy, *names):
    files = [Path(name).resolve() for name in names]
    return check_tidy(build, clang_tidy, files) + check_headers(build, files)


def main():
    checks = {"modules": check_modules, "docs": check_docs, "mistakes": check_mistakes,
              "refused": check_refused, "lint": check_lint}
    if len(sys.argv) < 3 or sys.argv[2] not in checks:
        sys.exit(__doc__)
    folder, check, *arguments = sys.argv[1:]
    problems = list(checks[check](Build(folder), *arguments))
    print(*problems, f"{check}: {len(problems)} problems", sep="\n")
    sys.exit(1 if problems else 0)


main()
