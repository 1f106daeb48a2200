#!/usr/bin/env python3
"""Builds the manual and the API reference as one site, in OUT/html.

Fails on a public name without a comment, on a broken link, and on all that Doxygen warns of.
Exits 77 if there is no Doxygen to be had.
"""

import argparse
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

import headers
import public_names
from manual import Manual

HERE = Path(__file__).resolve().parent
DOXYGEN = "doxygen=1.18.0"


def run_doxygen(program: str, folder: Path, files: Mapping[str, str], settings: str) -> list[str]:
    """Has Doxygen read `files`, which it writes in `folder`. Returns the warnings."""
    shutil.rmtree(folder, ignore_errors=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    result = subprocess.run([program, "-"], cwd=folder, text=True, check=False, stderr=subprocess.PIPE,
                            input=f"{(HERE / 'Doxyfile').read_text()}INPUT = {' '.join(files)}\n{settings}\n")
    if result.returncode:
        sys.exit(f"{result.stderr}Doxygen ended with status {result.returncode}")
    return result.stderr.replace(f"{folder}/", "Doxygen's copy of ").splitlines()


def write_layout(program: str, path: Path) -> None:
    """Doxygen's own, with a shorter navigation, and with each page's whole description and its fields first."""
    path.unlink(missing_ok=True)
    subprocess.run([program, "-l", path], check=True, stdout=subprocess.DEVNULL)
    layout = ElementTree.parse(path)
    for navigation in layout.iterfind("navindex"):
        navigation[:] = ElementTree.fromstring("""<tabs>
            <tab type="mainpage" title="Manual"/>
            <tab type="pages" title="All pages"/>
            <tab type="topics" title="API reference" intro="Each module has a page for each of its headers."/>
            <tab type="classindex" title="Classes from A to Z"/>
        </tabs>""")
    for page in (*layout.iterfind("class"), *layout.iterfind("concept"), *layout.iterfind("group")):
        page[:] = sorted(page, key=lambda part: part.tag not in ("includes", "detaileddescription"))
        for brief in page.iterfind("briefdescription"):
            brief.set("visible", "no")
    for members in layout.iterfind("class/memberdecl"):
        members[:] = sorted(members, key=lambda part: part.tag not in ("nestedclasses", "publictypes", "publicattributes"))
    for headers_of_module in layout.iterfind("group/memberdecl/nestedgroups"):
        headers_of_module.set("title", "Headers")
    layout.write(path)


def build(doxygen: str, root: Path, generated: Path, out: Path) -> list[str]:
    """Returns the problems. It builds the site despite them."""
    manual = Manual(root)
    problems = list(manual.problems())
    # Doxygen would report each broken link once more, under another name.
    links_work = not problems

    views = headers.public_views(headers.read_headers([root / "lib/include", root / "runtime/include", generated]))
    written = {name: text for name, text in views.items() if not headers.holds_built_in_types(name)}
    run_doxygen(doxygen, out / "names", written, "GENERATE_XML = YES\nXML_PROGRAMLISTING = NO")
    names = public_names.read_names(out / "names/xml", written)
    problems += [f"{name.header}: {name.qualified} has no comment" for name in public_names.undocumented(names)]

    views |= public_names.with_shared_comments(written, names)
    files = manual.for_doxygen(public_names.link_targets(names))
    files["modules.dox"] = (root / "tools/docs/modules.dox").read_text()
    files |= {name: headers.as_topic(name, text, public_names.declared_in(name, names)) for name, text in views.items()}
    write_layout(doxygen, out / "layout.xml")
    version = re.findall(r"version: '(.*?)'", (root / "meson.build").read_text())[0]
    shutil.rmtree(out / "html", ignore_errors=True)
    warnings = run_doxygen(doxygen, out / "input", files, f"""
        PROJECT_NUMBER = {version}
        GENERATE_HTML = YES
        HTML_OUTPUT = ../html
        IMAGE_PATH = "{root}/docs"
        LAYOUT_FILE = ../layout.xml
        USE_MDFILE_AS_MAINPAGE = manual/index.md
        HTML_EXTRA_STYLESHEET = "{HERE}/style.css"
    """)
    return problems + [line for line in warnings if links_work or "unable to resolve reference to 'manual-" not in line]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("generated", type=Path, help="the folder that holds the build's kubeloop/generated")
    parser.add_argument("out", type=Path)
    parser.add_argument("--root", type=Path, default=HERE.parents[1], help="another tree than this one")
    options = parser.parse_args()
    if not (options.generated / headers.META).exists():
        parser.error(f"{options.generated} has no {headers.META}. ./run docs generates it")
    doxygen = subprocess.run([HERE.parent / "conda-program", DOXYGEN, "doxygen"], text=True, check=False,
                             stdout=subprocess.PIPE)
    if doxygen.returncode:
        return doxygen.returncode
    out = options.out.resolve()
    problems = build(doxygen.stdout.strip(), options.root.resolve(), options.generated, out)
    print(*problems, f"The site is at {(out / 'html/index.html').as_uri()}", f"docs: {len(problems)} problems", sep="\n")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
