"""The manual: checks its links as GitHub follows them, and turns its pages into Doxygen's."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from markup import CODE_SPAN, as_code, for_doxygen

CONTENTS = "docs/README.md"
FENCED = re.compile(r"(^ *```.*?^ *```$)", re.MULTILINE | re.DOTALL)
HEADING = re.compile(r"^(#+) (.*)$", re.MULTILINE)
# A code span is matched too, so that what looks like a link in one is passed over.
LINK = re.compile(rf"{CODE_SPAN}|(?P<image>!?)\[(?P<text>(?:{CODE_SPAN}|[^][`])*)\]\((?P<target>[^)\s]*)\)")
EXTERNAL = re.compile(r"[a-z]+:")


def label_of(path: str, anchor: str = "") -> str:
    """Doxygen has one set of labels for all pages."""
    name = re.sub(r"\W", "-", path.removeprefix("docs/").removesuffix(".md").lower())
    page = "index" if path == CONTENTS else f"manual-{name}"
    return f"{page}_{anchor}" if anchor else page


@dataclass
class Page:
    path: str
    text: str

    @property
    def prose(self) -> str:
        """The text without its blocks of code, and with the same line numbers."""
        return FENCED.sub(lambda block: "\n" * block[0].count("\n"), self.text)

    def anchors(self) -> list[str]:
        """One for each heading, by GitHub's rule."""
        seen: Counter[str] = Counter()
        anchors = []
        for _, title in HEADING.findall(self.prose):
            text = LINK.sub(lambda link: link["text"] or link[0], title)
            anchor = re.sub(r"[^\w\- ]", "", text.strip().lower()).replace(" ", "-")
            anchors.append(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
            seen[anchor] += 1
        return anchors

    def links(self) -> list[re.Match[str]]:
        """Those within the repository."""
        return [link for link in LINK.finditer(self.prose)
                if link["target"] is not None and not EXTERNAL.match(link["target"])]

    def resolve(self, target: str) -> tuple[str, str]:
        """The path from the top of the repository, and the anchor."""
        path, _, anchor = unquote(target).partition("#")
        return os.path.normpath(Path(self.path).parent / path) if path else self.path, anchor


class Manual:
    def __init__(self, root: Path) -> None:
        self.root = root
        paths = [str(path.relative_to(root)) for pattern in ("*.md", "docs/*.md", "samples/*/README.md")
                 for path in sorted(root.glob(pattern))]
        self.pages = {path: Page(path, (root / path).read_text()) for path in paths}

    def problems(self) -> Iterator[str]:
        anchors = {path: page.anchors() for path, page in self.pages.items()}
        for page in self.pages.values():
            for link in page.links():
                path, anchor = page.resolve(link["target"])
                place = f"{page.path}:{link.string.count(chr(10), 0, link.start()) + 1}"
                if not (self.root / path).exists():
                    yield f"{place}: the link to {link['target']} leads to no file"
                elif anchor and path in anchors and anchor not in anchors[path]:
                    yield f"{place}: {path} has no heading for #{anchor}"
        listed = self.listed()
        for path in self.pages:
            if path.startswith("docs/") and path != CONTENTS and path not in listed:
                yield f"{path}: no table of {CONTENTS} lists this page"

    def listed(self) -> dict[str, str]:
        """The pages that the rows of the contents begin with, and what they are called there."""
        contents = self.pages[CONTENTS]
        return {contents.resolve(target)[0]: title
                for title, target in re.findall(r"^\| \[([^]]*)\]\(([^)#]*\.md)\)", contents.prose, re.MULTILINE)}

    def for_doxygen(self, api_names: Mapping[str, str]) -> dict[str, str]:
        """The files for Doxygen to read, in the order of the site's navigation. A code span that is a key
        of `api_names` links to the reference."""
        texts = {path: self.converted(page, api_names) for path, page in self.pages.items()}
        contents = texts.pop(CONTENTS)
        # The main page keeps no sections. Each is a page as well, and the navigation shows its pages below it.
        files = {"manual/index.md": re.sub(r"^## (.*) \{#.*", r"<h1>\1</h1>", contents.replace("{#index}", "", 1),
                                           flags=re.MULTILINE)}
        for number, task in enumerate(contents.split("\n## ")[1:]):
            files[f"manual/{number:02}.md"] = "# " + re.sub(r"^\| \[([^]]*)\]\(@ref (manual-[^)_]*)\)",
                                                            r'| @subpage \2 "\1"', task, flags=re.MULTILINE)
        # The READMEs and the changelog go by their titles in the contents.
        titles = {path: title for path, title in self.listed().items() if not path.startswith("docs/")}
        for path, text in texts.items():
            files[f"manual/{label_of(path)}.md"] = f"# {titles[path]} {text[text.index('{#'):]}" if path in titles else text
        return files

    def converted(self, page: Page, api_names: Mapping[str, str]) -> str:
        labels = iter([label_of(page.path), *(label_of(page.path, anchor) for anchor in page.anchors()[1:])])

        def code(text: str) -> str:
            name = api_names.get(re.sub(r"\(\)$|<\w+>$", "", text))
            return f"[{as_code(text)}](@ref {name})" if name else as_code(text)

        def link(found: re.Match[str]) -> str:
            text = for_doxygen(found["text"], as_code)
            if EXTERNAL.match(found["target"]):
                return f"{found['image']}[{text}]({found['target']})"
            path, anchor = page.resolve(found["target"])
            if found["image"]:
                return f"![{text}]({Path(path).name})"
            if path not in self.pages:
                # The site holds no other files of the repository.
                return f"{text} ({as_code(path)})"
            return f"[{text}](@ref {label_of(path, '' if anchor == self.pages[path].anchors()[0] else anchor)})"

        def paragraphs(text: str) -> str:
            pieces, done = [], 0
            for found in LINK.finditer(text):
                if found["target"] is not None:
                    pieces += [for_doxygen(text[done:found.start()], code), link(found)]
                    done = found.end()
            return "".join([*pieces, for_doxygen(text[done:], code)])

        def prose(text: str) -> str:
            first, *parts = HEADING.split(re.sub(r"(?m)^<!--.*-->$", "", text))
            return paragraphs(first) + "".join(
                f"{level} {for_doxygen(title, str)} {{#{next(labels)}}}{paragraphs(body)}"
                for level, title, body in zip(parts[::3], parts[1::3], parts[2::3]))

        return "".join(part if number % 2 else prose(part) for number, part in enumerate(FENCED.split(page.text)))
