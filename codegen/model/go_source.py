"""Reads the declarations of Go packages: types, struct members, string constants and markers.

A marker is a comment line such as `// +listType=map`. The sources must be as gofmt leaves them,
with one declaration or member on each line.
"""

import dataclasses
import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path

Markers = dict[str, list[str]]
# The comment lines since the last line of code, with None for each blank line.
Comments = list[str | None]

# Literals come first, since they may hold what looks like a comment.
LITERAL_OR_COMMENT = re.compile(r'''`[^`]*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|//[^\n]*|/\*.*?\*/''', re.DOTALL)


class Refusal(Exception):
    """The import cannot go on, and the message says why."""


@dataclasses.dataclass
class Member:
    name: str
    # With whole import paths, as in `[]*k8s.io/api/core/v1.Pod`.
    type: str
    tags: dict[str, str]
    markers: Markers


@dataclasses.dataclass
class Declaration:
    package: str
    name: str
    # What the type is defined as, or is an alias of: `struct`, or a type as in Member.
    underlying: str
    markers: Markers
    # With those that a blank line sets apart from the declaration, where `+genclient` stands.
    all_markers: Markers
    members: list[Member] = dataclasses.field(default_factory=list)


@dataclasses.dataclass
class Constant:
    # Empty if it has none.
    type: str
    # A literal, or the name of another constant with its import path.
    expression: str


@dataclasses.dataclass
class Package:
    types: dict[str, Declaration] = dataclasses.field(default_factory=dict)
    constants: dict[str, Constant] = dataclasses.field(default_factory=dict)


def markers_in(comments: Comments) -> Markers:
    markers: Markers = {}
    for comment in comments:
        if comment and comment.startswith("+"):
            name, _, value = comment[1:].partition("=")
            markers.setdefault(name, []).append(value)
    return markers


def touching(comments: Comments) -> Comments:
    return list(itertools.takewhile(lambda comment: comment is not None, reversed(comments)))[::-1]


def code_lines(text: str) -> Iterator[tuple[str, Comments]]:
    """Each line of code without its own comment, and the comments above it."""
    def strip(match: re.Match[str]) -> str:
        starts_line = not text[text.rfind("\n", 0, match.start()) + 1:match.start()].strip()
        if match[0].startswith("/*") or (match[0].startswith("//") and not starts_line):
            return ""
        return match[0].replace("\n", " ")  # A raw string's lines are no code.

    comments: Comments = []
    for line in LITERAL_OR_COMMENT.sub(strip, text).split("\n"):
        if line.lstrip().startswith("//"):
            comments.append(line.lstrip()[2:].strip())
        elif not line.strip():
            comments.append(None)
        else:
            yield line.rstrip(), comments
            comments = []


class FileReader:
    def __init__(self, path: Path, import_path: str, package: Package) -> None:
        self.path, self.import_path, self.package = path, import_path, package
        self.lines = code_lines(path.read_text(encoding="utf-8"))
        self.imports: dict[str, str] = {}

    def read(self) -> None:
        readers = {"import": self.read_import, "const": self.read_constant, "type": self.read_type}
        for line, comments in self.lines:
            keyword, _, rest = line.partition(" ")
            if keyword in readers:
                for item, above in self.until(")") if rest == "(" else [(rest, comments)]:
                    readers[keyword](item, above)

    def until(self, closing: str) -> Iterator[tuple[str, Comments]]:
        for line, comments in self.lines:
            if line.strip() == closing:
                return
            yield line.strip(), comments
        raise Refusal(f"{self.path} ends before its {closing}")

    def qualified(self, expression: str) -> str:
        """Puts the import path before each exported name."""
        def qualify(match: re.Match[str]) -> str:
            return f"{self.imports.get(match[1], match[1]) if match[1] else self.import_path}.{match[2]}"
        return re.sub(r"\b(?:(\w+)\.)?([A-Z]\w*)", qualify, expression)

    def read_import(self, line: str, _: Comments) -> None:
        *alias, quoted = line.split()
        path = quoted.strip('"')
        self.imports[alias[0] if alias else path.rpartition("/")[2]] = path

    def read_constant(self, line: str, _: Comments) -> None:
        if not (match := re.fullmatch(r"(\w+)\s+([\w.]*)\s*=\s*(.+)", line)):
            return
        name, type_name, expression = match.groups()
        if conversion := re.fullmatch(r"([\w.]+)\((.+)\)", expression):
            type_name, expression = conversion.groups()
        if re.fullmatch(r"[\w.]+", expression):
            expression = self.qualified(expression)
        self.package.constants[name] = Constant(self.qualified(type_name), expression)

    def read_type(self, line: str, comments: Comments) -> None:
        name, definition = line.split(maxsplit=1)
        underlying = "struct" if re.match(r"struct\b", definition) else self.qualified(definition.removeprefix("= "))
        declaration = Declaration(self.import_path, name, underlying, markers_in(touching(comments)), markers_in(comments))
        self.package.types[name] = declaration
        if definition.endswith("{"):
            declaration.members = [self.member(*each) for each in self.until("}")]

    def member(self, line: str, comments: Comments) -> Member:
        code, _, tags = line.partition("`")
        words = code.split()
        return Member(words[0].rpartition(".")[2], self.qualified(words[-1]),
                      dict(re.findall(r'(\w+):"([^"]*)"', tags)), markers_in(touching(comments)))


class Sources:
    """A folder that holds each module `k8s.io/NAME` as NAME. Packages are read on first use."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.packages: dict[str, Package] = {}

    def package(self, import_path: str) -> Package:
        if import_path not in self.packages:
            folder = self.root / import_path.removeprefix("k8s.io/")
            paths = [path for path in sorted(folder.glob("*.go")) if not re.search(r"_test\.go$|generated", path.name)]
            if not paths:
                raise Refusal(f"{folder} does not hold the Go package {import_path}")
            package = self.packages[import_path] = Package()
            for path in paths:
                FileReader(path, import_path, package).read()
        return self.packages[import_path]

    def matching(self, pattern: str) -> list[str]:
        """The import paths of the folders that match a pattern such as `k8s.io/api/*/v*`."""
        folders = self.root.glob(pattern.removeprefix("k8s.io/"))
        return sorted(f"k8s.io/{folder.relative_to(self.root)}" for folder in folders if folder.is_dir())

    def declaration(self, name: str) -> Declaration:
        """Of a name with its import path."""
        import_path, _, short_name = name.rpartition(".")
        if not import_path or short_name not in self.package(import_path).types:
            raise Refusal(f"the sources do not declare the type {name}")
        return self.package(import_path).types[short_name]

    def constant(self, name: str) -> tuple[str, str]:
        """The type and the text of a string constant, by its name with its import path."""
        import_path, _, short_name = name.rpartition(".")
        constant = self.package(import_path).constants.get(short_name)
        if constant and re.fullmatch(r'"[^"]*"', constant.expression):
            return constant.type, json.loads(constant.expression)
        if constant and re.fullmatch(r"[\w./-]+\.\w+", constant.expression):
            other_type, text = self.constant(constant.expression)
            return constant.type or other_type, text
        raise Refusal(f"{name} is not a string constant that can be read")
