"""The public names that Doxygen found, and the comment that serves each. docs/contributing.md has the rules."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

TYPES = ("class", "struct", "union", "concept")


@dataclass
class Name:
    qualified: str
    kind: str
    header: str
    needs_comment: bool
    # The index of the line at which its declaration begins, and the lines of the comment above that.
    start: int
    comment: list[str]

    @property
    def scope(self) -> str:
        return self.qualified.rpartition("::")[0]

    @property
    def own(self) -> str:
        return self.qualified.rpartition("::")[2]

    def is_named_in(self, comment: list[str]) -> bool:
        word = re.escape(self.own.removeprefix("operator").strip())
        return bool(re.search(rf"`(operator ?)?{word}(\([^`]*\))?`", " ".join(comment)))


def needs_comment(member: ElementTree.Element, scope: str) -> bool:
    name, rest = member.findtext("name", ""), member.findtext("argsstring", "")
    own_type = re.escape(scope.rpartition("::")[2])
    copies_or_moves = re.fullmatch(rf"({own_type}|operator=)\((const )?{own_type}( &&?| (?=\w))\w*\).*", name + rest)
    return not (copies_or_moves or name.startswith("~") or re.search(r"=(default|delete)$|\) .*\b(override|final)\b", rest))


def continues_below(line: str) -> bool:
    """Whether the line is the first part of a declaration, such as a template's head or a return type."""
    return bool(re.match(r" *(requires\b|// NOLINT)", line) or not re.search(r"^ *(//|#|$)|([;{}]|public:)( *//.*)?$", line))


def read_names(xml: Path, views: Mapping[str, str]) -> list[Name]:
    """In the order of their headers. `xml` holds what Doxygen made of the `views`."""
    lines = {header: text.split("\n") for header, text in views.items()}

    def name_of(element: ElementTree.Element, qualified: str, needed: bool) -> Name:
        location = element.find("location")
        assert location is not None
        header = "kubeloop/" + location.get("declfile", location.attrib["file"]).rpartition("kubeloop/")[2]
        line = int(location.get("declline", location.attrib["line"]))
        text, start = lines[header], line - 1
        while not text[start].startswith("#") and continues_below(text[start - 1]):
            start -= 1
        top = start
        while text[top - 1].lstrip().startswith("///"):
            top -= 1
        inherited = re.match(r" *using [\w<>]+::\w+;", text[line - 1])
        return Name(qualified, element.attrib["kind"], header, needed and not inherited, start, text[top:start])

    names, hidden = {}, []
    for path in sorted(xml.glob("*.xml")):
        for compound in ElementTree.parse(path).iterfind("compounddef"):
            scope = compound.findtext("compoundname", "")
            if compound.get("prot") == "private":
                hidden.append(f"{scope}::")
            elif compound.get("kind") in TYPES:
                names[compound.attrib["id"]] = name_of(compound, scope, "<" not in scope)
            for member in compound.iterfind("sectiondef/memberdef"):
                if member.get("prot") != "private":
                    qualified = member.findtext("qualifiedname", member.findtext("name", ""))
                    names[member.attrib["id"]] = name_of(member, qualified, needs_comment(member, scope) and "<" not in scope)
    return sorted((name for name in names.values() if not name.qualified.startswith(tuple(hidden))),
                  key=lambda name: (name.header, name.start))


def comments_that_serve(names: list[Name]) -> Iterator[tuple[Name, Name | None]]:
    """Each name, and the one whose comment serves it."""
    types = {name.qualified: name for name in names if name.kind in TYPES}
    # For each scope of each header: the last name with a comment, and the names that it has served.
    last: dict[tuple[str, str], tuple[Name | None, set[str]]] = defaultdict(lambda: (None, set()))
    for name in names:
        place = (name.header, name.scope)
        if name.comment:
            last[place] = (name, set())
        owner, served = last[place]
        if owner and (owner is name or name.own in served or name.is_named_in(owner.comment)):
            served.add(name.own)
            yield name, owner
        elif name.kind == "variable" and name.scope in types and name.is_named_in(types[name.scope].comment):
            yield name, types[name.scope]
        else:
            yield name, None


def undocumented(names: list[Name]) -> list[Name]:
    return [name for name, owner in comments_that_serve(names) if not owner and name.needs_comment]


def with_shared_comments(views: Mapping[str, str], names: list[Name]) -> dict[str, str]:
    """Repeats each comment above the overloads and siblings that it serves, since Doxygen shows each apart."""
    copies: dict[str, dict[int, list[str]]] = defaultdict(dict)
    for name, owner in comments_that_serve(names):
        if owner and owner is not name and owner.scope == name.scope and name.needs_comment:
            copies[name.header][name.start] = owner.comment
    return {header: "\n".join(line for number, own in enumerate(text.split("\n"))
                              for line in (*copies[header].get(number, []), own))
            for header, text in views.items()}


def declared_in(header: str, names: list[Name]) -> list[str]:
    """Without members and operators."""
    types = {name.qualified for name in names if name.kind in TYPES}
    return list(dict.fromkeys(name.own for name in names if name.header == header and name.scope not in types
                              and name.needs_comment and not name.own.startswith("operator")))


def link_targets(names: list[Name]) -> dict[str, str]:
    """How the manual spells a name, and its full name. A plain word, such as `list`, could mean anything."""
    meanings = defaultdict(set)
    for name in names:
        short = name.qualified.removeprefix("kubeloop::")
        for spelling in {short, short.removeprefix("fake::")}:
            if re.fullmatch(r"[\w:]+", spelling) and not re.fullmatch(r"[a-z]+", spelling):
                meanings[spelling].add(name.qualified)
    return {spelling: targets.pop() for spelling, targets in meanings.items() if len(targets) == 1}
