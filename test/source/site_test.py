#!/usr/bin/env python3
"""Runs tools/docs/build.py on small trees, to see that each of its checks can fail."""
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "tools/docs/build.py"
HEADER = "lib/include/kubeloop/base/pump.hpp"
SOUND_TREE = {
    "meson.build": "project('kubeloop', version: '1.2.3')",
    "tools/docs/modules.dox": "/// @defgroup module_base Base\n\n/// @defgroup module_api Built-in types\n",
    "docs/README.md": "# Manual\n\n## Begin\n\n| Page | Topic |\n|---|---|\n| [Pumps](pumps.md) | Water |\n",
    "docs/pumps.md": """# Pumps

A `Pump` takes --flow, a <size>, 100% and @home, within [limits](#limits-of-the-pump).

## Limits of the `Pump`

## Again

## Again

[The second](pumps.md#again-1), and `[code](nowhere.md)`.

```cpp
// # No heading
auto lambda = [](Pump) {};
```
""",
    "generated/kubeloop/generated/meta.v1.hpp":
        "// Generated.\nnamespace kubeloop {\nstruct ObjectMeta {\n  int generation{};\n};\n}  // namespace kubeloop\n",
    HEADER: """#pragma once

namespace kubeloop {
namespace detail {
struct Impeller {};

class Motor {
 public:
  /// In turns a minute.
  int speed() const;
};
}  // namespace detail

/// The `width` of a hose.
struct Hose {
  int width = 0;
  // FIELD
};

/// How it turns.
enum class Way { left, right };

/// Moves water.
class Pump : public detail::Motor {
 public:
  Pump() = default;
  explicit Pump(detail::Impeller& impeller);
  Pump(const Pump& other);
  ~Pump() override;

  /// `start` and `stop` switch the motor.
  void start();
  template <class Delay>
    requires requires(Delay delay) { delay.count(); }
  void start(Delay delay);
  void stop();
  // MEMBER
  void detail_grease();

 private:
  struct Seal {
    int wear = 0;
  };
  void prime();
};

// FREE
}  // namespace kubeloop
""",
}


class Site:
    """What comes of the sound tree, with these replacements in its files and these further files."""

    def __init__(self, replacements=(), more=None):
        with tempfile.TemporaryDirectory() as folder:
            for name, text in {**SOUND_TREE, **(more or {})}.items():
                for old, new in replacements:
                    text = text.replace(old, new)
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_text(text)
            result = subprocess.run([BUILD, f"{folder}/generated", f"{folder}/out", "--root", folder],
                                    text=True, stdout=subprocess.PIPE, check=False)
            self.files = {path.name: path.read_text() for path in Path(folder, "out/html").rglob("*")
                          if path.suffix in (".html", ".js")}
        self.status = result.returncode
        self.problems = result.stdout.splitlines()[:-2]

    def text(self, page):
        return re.sub(r"<[^>]*>", "", self.files[page])


class Checks(unittest.TestCase):
    def test_a_sound_tree_passes(self):
        self.assertEqual((SOUND.status, SOUND.problems), (0, []))

    def test_the_search_has_public_names_built_in_types_and_headings_but_nothing_private(self):
        index = "".join(text for name, text in SOUND.files.items() if re.fullmatch(r"all_\w+\.js", name))
        for name in ["Pump", "stop", "speed", "ObjectMeta", "generation", "Again"]:
            self.assertIn(f"['{name}'", index)
        for name in ["Impeller", "Motor", "detail_grease", "prime", "Seal"]:
            self.assertNotIn(name, "".join(SOUND.files.values()))

    def test_a_shared_comment_stands_at_each_name(self):
        # Once in the summary and once in the details, for both overloads and the sibling.
        self.assertEqual(SOUND.text("classkubeloop_1_1Pump.html").count("start and stop switch the motor."), 6)

    def test_a_page_keeps_its_text_and_its_links_work(self):
        page = SOUND.files["manual-pumps.html"]
        self.assertIn("A Pump takes --flow, a &lt;size&gt;, 100% and @home", SOUND.text("manual-pumps.html"))
        self.assertIn('href="classkubeloop_1_1Pump.html"', page)
        for anchor in ["manual-pumps_limits-of-the-pump", "manual-pumps_again-1"]:
            self.assertIn(f'#{anchor}"', page)
            self.assertIn(f'id="{anchor}"', page)

    def test_each_sort_of_name_needs_a_comment(self):
        free = ("struct Valve {};\nenum class Size { small };\nusing Litres = int;\n// No doc comment.\nvoid flush();\n"
                "inline constexpr int most = 1;\ntemplate <class T>\nconcept Wet = true;\n#define KUBELOOP_PUMP(x) x")
        site = Site([("// FIELD", "int length = 0;"),
                     ("// MEMBER", "void drain();\n  explicit Pump(int power);\n  friend bool operator<(Pump, Pump);"),
                     ("  /// In turns a minute.\n", ""),
                     ("// FREE", free)])
        names = ["Hose::length", "Pump::drain", "Pump::Pump", "Pump::operator<", "Pump::speed", "Valve", "Size",
                 "Litres", "flush", "most", "Wet"]
        self.assertEqual(site.status, 1)
        self.assertEqual(site.problems, [f"kubeloop/base/pump.hpp: {name} has no comment"
                                         for name in [*(f"kubeloop::{name}" for name in names), "KUBELOOP_PUMP"]])

    def test_a_broken_link_a_broken_anchor_and_a_page_that_is_not_listed_fail(self):
        site = Site(more={"docs/wells.md": "# Wells\n\n[a](gone.md)\n[b](pumps.md#no-heading)\n[c](#again)\n"})
        self.assertEqual(site.status, 1)
        self.assertEqual(site.problems, ["docs/wells.md:3: the link to gone.md leads to no file",
                                         "docs/wells.md:4: docs/pumps.md has no heading for #no-heading",
                                         "docs/wells.md:5: docs/wells.md has no heading for #again",
                                         "docs/wells.md: no table of docs/README.md lists this page"])

    def test_a_comment_that_names_a_missing_page_fails(self):
        site = Site([("/// Moves water.", "/// See docs/gone.md.")])
        self.assertEqual(site.status, 1)
        self.assertIn("manual-gone", site.problems[0])


SOUND = Site()
if SOUND.status == 77:
    sys.exit(1 if os.environ.get("CI") == "true" else 77)
unittest.main()
