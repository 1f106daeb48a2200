"""Turns a public header into the text that Doxygen reads. It relies on clang-format's layout."""

import re
import textwrap
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path

from manual import label_of
from markup import as_code, for_doxygen

# The built-in types that are in the namespace kubeloop itself, and the header by which users get them.
META = "kubeloop/generated/meta.v1.hpp"
META_VIEW = "kubeloop/object/meta.hpp"
REWRITES = [
    # Private namespaces, and the declarations of built-in types. The end of a short one has no comment.
    (r"^namespace ((?:kubeloop::)?detail|harness|api::\S*) \{(?:[^{}]*\}.*|(?s:.*?)^\}  // namespace \1$)", ""),
    (r"^template <>\nstruct detail::(?s:.*?)^\};", ""),
    # Only the library can call a constructor that takes a private type, or derives from a class with
    # protected members.
    (r"^( +)(?=(?:explicit |constexpr )*[A-Z]\w+\([^)]*\b(?:detail|harness)::)", r"\1/** @private */ "),
    (r"/// For the library's own use\b.*", "/** @private */"),
    (r"^ protected:", " private:"),
    (r"^ *friend (class|struct) .*;", ""),
    # Private concepts that only improve the compiler's messages, and what they stand for.
    (r"detail::CheckedObject\b", "Object"),
    (r"const (kubeloop::)?detail::Name auto&", "std::string_view"),
    (r"detail::Makes<\w+>", "std::invocable"),
    (r"detail::Generated\b", "class"),
    (r"detail::Embedded<\w+>", "auto"),
    # The body of a macro tells users nothing.
    (r"^(#define \w+(?:\(.*?\))?)(?:.*\\\n)*.*", r"\1 ... /**< @hideinitializer */"),
    # Doxygen would drop these brackets, and the names of parameters that are unused.
    (r"Task<>", "Task<void>"),
    (r"/\*(\w+)\*/", r"\1"),
]


def read_headers(folders: list[Path]) -> dict[str, str]:
    """The text of each header, by the name under which it is included."""
    return {str(path.relative_to(folder)): path.read_text()
            for folder in folders for path in sorted(folder.glob("kubeloop/**/*.hpp"))}


def is_generated(name: str) -> bool:
    return name.startswith("kubeloop/generated/")


def module_of(name: str) -> str:
    """A header above the modules, such as operator.hpp, is shown with the manager."""
    if holds_built_in_types(name):
        return "api"
    return name.split("/")[1] if name.count("/") > 1 else "manager"


def public_views(headers: Mapping[str, str]) -> dict[str, str]:
    """What users can use of each header. The view of a generated one has the name that they include."""
    views = {}
    for name, text in headers.items():
        if package := re.fullmatch(r"kubeloop/generated/(\w+)\.(\w+)\.hpp", name):
            included = META_VIEW if name == META else f"kubeloop/api/{package[1]}/{package[2]}.hpp"
            views[included] = sorted_by_name(text.partition("\n")[2].replace("::kubeloop::", ""))
        elif not (is_generated(name) or "/detail/" in name or holds_built_in_types(name)):
            views[name] = as_users_write_it(with_inherited_members(text, headers) + private_headers_of(text, headers))
    return views


def sorted_by_name(generated: str) -> str:
    """The generator writes each type after those that it needs."""
    definition = re.compile(r"^(?:///.*\n)*struct (\w+) \{\n(?:.+\n)*?\};", re.MULTILINE)
    in_order = iter(sorted(definition.finditer(generated), key=lambda found: found[1].lower()))
    return definition.sub(lambda _: next(in_order)[0], generated)


def holds_built_in_types(name: str) -> bool:
    return name.startswith("kubeloop/api/") or name == META_VIEW


def as_topic(name: str, view: str, declared: list[str]) -> str:
    """Gives the header a page of its own, below that of its module. The page opens with the header's first
    comment, or else with the names that it declares."""
    topic = "header_" + re.sub(r"\W", "_", name.removeprefix("kubeloop/").removesuffix(".hpp"))
    title = Path(name).name
    if holds_built_in_types(name):
        title = "meta/v1" if name == META_VIEW else name.removeprefix("kubeloop/api/").removesuffix(".hpp")
    opening = "".join(f"/{line}\n" for line in takewhile(lambda line: line.startswith("//"), view.split("\n")))
    if declared and not opening:
        opening = f"/// {', '.join(f'`{own}`' for own in declared)}\n"
    # A group ends with the scope in which it began, and the namespace itself is to be in none.
    begin, end = f"/** @addtogroup {topic}\n@{{ */", "/** @} */"
    body = re.sub(r"^(namespace kubeloop\S* \{|\}  // namespace kubeloop\S*)$", lambda line: f"{end}\n{line[0]}\n{begin}",
                  with_comments_for_doxygen(view), flags=re.MULTILINE)
    if inner := re.search(r"^namespace (kubeloop::\S*) \{", body, re.MULTILINE):
        body = re.sub(r"(?m)^(?=(class|struct) .*\{$)", f"/** @details It is in the namespace `{inner[1]}`. */\n", body)
    return (f"/// @file\n\n/// @defgroup {topic} {title}\n/// @ingroup module_{module_of(name)}\n"
            f"{with_comments_for_doxygen(opening)}///\n/// `#include <{name}>`\n\n{begin}\n{body}\n{end}\n")


def as_users_write_it(text: str) -> str:
    for pattern, replacement in REWRITES:
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return text


def with_inherited_members(text: str, headers: Mapping[str, str]) -> str:
    """A class shows the public members of a base in `detail` as its own."""
    def merge(derived: re.Match[str]) -> str:
        public_part = re.compile(rf"^class {derived['base']}\b[^;{{]*\{{\n public:\n(.*?)^(?: \w+:|\}};)",
                                 re.MULTILINE | re.DOTALL)
        members = "".join(found[1] for other in headers.values() if (found := public_part.search(other)))
        members = re.sub(r".* = (default|delete);\n", "", members)
        members = re.sub(rf"\b({derived['base']}|Derived)\b", derived["name"], members)
        if derived["base"] == "Clientset":
            members = re.sub(r"(?m)^.* auto (\w+)_(v\w+)\(\)",
                             r"  /// The typed clients of this API group. It needs `<kubeloop/api/\1/\2.hpp>`.\n"
                             r"  api::\1::\2::GroupClient<Client> \1_\2()", members)
        body = derived["body"].replace(f"  using {derived['base']}::{derived['base']};\n", "")
        return f"{derived['head']} {{\n{body}\n public:\n{members}}};"

    return re.sub(r"^(?P<head>class (?:\[\[\w+\]\] )?(?P<name>\w+)[^;{]*?)(?: :|,) public detail::(?P<base>\w+)[^;{]*\{\n"
                  r"(?P<body>.*?)^\};", merge, text, flags=re.MULTILINE | re.DOTALL)


def private_headers_of(text: str, headers: Mapping[str, str]) -> str:
    """The text of those that it includes from a folder `detail`. A few of their names are outside that namespace."""
    names = re.findall(r"^#include <(kubeloop/.*/detail/.*)>", text, re.MULTILINE)
    return "".join(headers[name].replace("#pragma once", "") for name in names)


def with_comments_for_doxygen(view: str) -> str:
    """Escapes the comments, and links the pages of the manual that they name."""
    def prose(text: str) -> str:
        return re.sub(r"\bdocs/[\w-]+\.md", lambda page: f"@ref {label_of(page[0])}", for_doxygen(text, as_code))

    def convert(comment: re.Match[str]) -> str:
        lines = [line.strip().removeprefix("///") for line in comment[0].splitlines()]
        # An example is indented, and stands between empty lines.
        parts = "\n".join(line.removeprefix(" ") for line in lines).split("\n\n")
        text = "\n\n".join(f"@code\n{textwrap.dedent(part)}\n@endcode" if part.startswith("  ")
                           else prose(part) for part in parts)
        return "".join(f"/// {line}\n" for line in f"@brief {text}".split("\n"))

    return re.sub(r"(?:^ *///.*\n)+", convert, view, flags=re.MULTILINE)
