#!/usr/bin/env python3
"""Runs codegen/model/import-release on small Go sources. KUBELOOP_API_GENERATOR names the generator."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

IMPORTER = Path(__file__).resolve().parents[2] / "codegen/model/import-release"
PREAMBLE = '''package v1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const GroupName = "coordination.k8s.io"
'''
LEASE = '''
// +genclient

// Lease has a line in kinds.txt.
type Lease struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	Spec Spec `json:"spec" protobuf:"bytes,2,opt,name=spec"`
}
'''


def member(number: int, name: str, go_type: str, *markers: str, json: str | None = None) -> str:
    tag = f"{name.lower()},omitempty" if json is None else json
    return "".join(f"\t// +{marker}\n" for marker in markers) + \
        f'\t{name} {go_type} `json:"{tag}" protobuf:"bytes,{number},opt,name=x"`\n'


def struct(name: str, *members: str) -> str:
    return f"\ntype {name} struct {{\n{''.join(members)}}}\n"


def spec(*members: str) -> str:
    return LEASE + struct("Spec", *members)


class Checkout(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.model = self.root / "model"
        for package in ["apimachinery/pkg/apis/meta/v1", "apiextensions-apiserver/pkg/apis/apiextensions/v1",
                        "kube-aggregator/pkg/apis/apiregistration/v1"]:
            self.write(f"{package}/doc.go", "package v1\n")

    def write(self, name: str, text: str) -> None:
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def attempt(self, source: str, tag: str) -> subprocess.CompletedProcess[str]:
        self.write("api/go.mod", f"require (\n\tk8s.io/apimachinery {tag}\n)\n")
        self.write("api/coordination/v1/types.go", PREAMBLE + source)
        return subprocess.run([IMPORTER, self.root, self.model], capture_output=True, text=True, check=False)

    def imports(self, source: str, tag: str = "v0.34.3") -> None:
        result = self.attempt(source, tag)
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def refuses(self, source: str, message: str, tag: str = "v0.36.0") -> None:
        before = self.model.read_text() if self.model.exists() else None
        result = self.attempt(source, tag)
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, rf"\Aimport-release: .*{re.escape(message)}.*\n\Z")
        self.assertEqual(self.model.read_text() if self.model.exists() else None, before)

    def block(self, name: str) -> list[str]:
        """The rest of its first line, and then its other lines."""
        found = re.search(rf"^\w+ coordination\.v1\.{name}\b(.*\n(?:  .*\n)*)", self.model.read_text(), re.MULTILINE)
        return [line.strip() for line in found[1].splitlines()] if found else []


class Reading(Checkout):
    def test_go_types_become_those_of_the_model(self) -> None:
        self.imports(spec(
            member(7, "Count", "*int32"), member(1, "Data", "map[string][]byte"), member(2, "Limits", "Limits"),
            member(3, "Parts", "[]Part"), member(4, "When", "*metav1.Time"), member(5, "Verbs", "Verbs"),
            '\tPart `json:",inline" protobuf:"bytes,6,opt,name=part"`\n',
        ) + "\n// +structType=atomic" + struct("Part") + struct("Unused") + """
type Name string
type Limits map[Name]resource.Quantity

// +protobuf.nullable=true
type Verbs []string
""")
        self.assertEqual(self.block("Spec"), [
            "", "1 data {}bytes", "2 limits {}quantity", "3 parts []coordination.v1.Part", "4 when ?time",
            "5 verbs []string wrapped", "6 - coordination.v1.Part", "7 count ?int32"])
        self.assertEqual(self.block("Part"), ["atomic"])
        self.assertEqual(self.block("Unused"), [])
        self.assertIn("\nrelease 1.34\n", self.model.read_text())

    def test_markers_give_required_fields_merge_rules_and_defaults(self) -> None:
        self.imports(spec(
            member(1, "A", "string", json="a"), member(2, "B", "string", "optional", json="b"),
            member(3, "C", "string", "required"), member(4, "D", "string", 'default="two words"'),
            member(5, "E", "string", "default=ref(Usual)"), member(6, "F", "int32", "default=0"),
            member(7, "G", "[]string", "patchStrategy=merge", "listType=map", "listMapKey=x", "listMapKey=y"),
        ) + 'const Usual = "usual"\n')
        self.assertEqual(self.block("Spec")[1:], [
            "1 a string required", "2 b string", "3 c string required", r'4 d string default="two\u0020words"',
            '5 e string default="usual"', "6 f int32", "7 g []string list=map keys=x,y patch=merge"])

    def test_comments_and_literals_declare_nothing(self) -> None:
        self.imports(spec(
            "\t// +required\n\n", member(1, "A", "string").rstrip() + " // +required }\n", member(2, "B", "string"),
            "\t/*\n", member(3, "C", "string"), "\t*/\n",
        ) + 'var url = "http://a/*"\nvar text = `\ntype Spec struct {\n}\n`\n')
        self.assertEqual(self.block("Spec")[1:], ["1 a string", "2 b string"])

    def test_an_enum_has_the_constants_of_its_type(self) -> None:
        source = spec(member(1, "Mode", "*Mode"), member(2, "Free", "Free")) + '''
// +enum
type Mode string
type Free string

const (
	Slow  Mode = "Very slow" // Rare.
	Fast       = Mode("Fast")
	Quick Mode = Fast
	None  Mode = ""
	Other Free = "Other"
)
'''
        self.imports(source)
        self.assertEqual(self.block("Mode"), ["", "Fast", "Very slow"])
        self.assertEqual(self.block("Free"), [])

        self.model.unlink()
        self.write("api/coordination/v1beta1/types.go", 'import v1 "k8s.io/api/coordination/v1"\ntype Mode = v1.Mode\n')
        self.imports(source)
        self.assertEqual(self.block("Mode"), [])

    def test_a_kind_takes_its_scope_and_verbs_from_its_markers(self) -> None:
        self.imports("// +genclient:nonNamespaced\n// +genclient:onlyVerbs=get,deleteCollection" + spec())
        self.assertEqual(self.block("Lease")[0],
                         "group=coordination.k8s.io plural=leases cluster verbs=deletecollection,get")

    def test_markers_count_only_in_types_with_a_published_schema(self) -> None:
        self.write("api/admission/v1/types.go", PREAMBLE + struct("AdmissionReview", member(1, "A", "string", json="a")))
        self.imports(spec())
        self.assertIn("type admission.v1.AdmissionReview group=coordination.k8s.io\n  1 a string\n",
                      self.model.read_text())

    def test_what_cannot_be_read_is_refused_by_name(self) -> None:
        self.refuses(spec(member(1, "A", "uint16")), "the type uint16")
        self.refuses(spec('\tA string `json:"a"`\n'), "Spec.A has no protobuf number")
        self.refuses(spec() + "\n// +genclient" + struct("Candidate"), "Candidate is a new kind")
        self.refuses(LEASE + "type Spec struct {\n", "types.go ends before its }")
        self.refuses(spec(), "names no release", tag="v0.37.0-beta.0")
        (self.root / "kube-aggregator").rename(self.root / "elsewhere")
        self.refuses(spec(), "lacks the Go package k8s.io/kube-aggregator")


class Adding(Checkout):
    def test_a_new_field_is_neither_required_nor_sent_as_zero(self) -> None:
        self.imports(spec())
        later = spec(member(1, "A", "int32", json="a"), member(2, "B", "*Part")) + \
            struct("Part", member(1, "C", "int32", json="c"))
        self.imports(later, "v0.36.3")
        expected = ["", "1 a int32 since=1.36 sparse", "2 b ?coordination.v1.Part since=1.36"]
        self.assertEqual(self.block("Spec"), expected)
        self.assertEqual(self.block("Part"), ["", "1 c int32 required"])
        self.imports(later, "v0.37.0")
        self.assertEqual(self.block("Spec"), expected)

    def test_an_old_field_keeps_its_type_and_presence(self) -> None:
        self.imports(spec(member(1, "A", "int32", json="a"), member(2, "B", "*int32"), member(3, "C", "string"),
                          member(4, "D", "string", json="d"), member(5, "E", "[]string", "listType=atomic")))
        self.imports(spec(member(1, "A", "*int32"), member(2, "B", "int32"), member(3, "C", "string", "required"),
                          member(4, "D", "string"), member(5, "E", "[]string", "listType=set")), "v0.36.3")
        self.assertEqual(self.block("Spec")[1:], [
            "1 a int32 sparse", "2 b ?int32", "3 c string", "4 d string required", "5 e []string list=set"])

    def test_what_a_release_drops_stays(self) -> None:
        mode = '\n// +enum\ntype Mode string\n\nconst Only Mode = "{}"\n'
        self.imports(spec(member(1, "A", "Part"), member(2, "B", "Mode")) + struct("Part") + mode.format("Old"))
        self.imports(spec(member(2, "B", "Mode")) + mode.format("New"), "v0.36.3")
        self.assertEqual(self.block("Spec")[1:], ["1 a coordination.v1.Part", "2 b string"])
        self.assertEqual(self.block("Part"), [""])
        self.assertEqual(self.block("Mode"), ["", "New", "Old"])

    def test_a_change_that_would_break_programs_is_refused(self) -> None:
        self.imports(spec(member(1, "A", "int32")))
        self.refuses(spec(member(1, "A", "int64")), "field 1 was a int32 and is now a int64")
        self.refuses(spec(member(1, "B", "int32")), "field 1 was a int32 and is now b int32")
        self.refuses(spec(member(2, "A", "int32")), "a now has the number 2")
        self.refuses(spec(member(2, "Part", "Part", json=",inline")) + struct("Part"), "now inlines")
        self.refuses(spec(member(1, "A", "int32")), "already has 1.34", tag="v0.33.1")

    def generated(self, *what: str) -> str:
        subprocess.run([os.environ["KUBELOOP_API_GENERATOR"], self.model, self.root / "out", *what], check=True)
        return (self.root / "out").read_text()

    def test_new_members_come_last_whatever_their_number_and_protobuf_keeps_its_order(self) -> None:
        inlined, last = member(1, "Part", "Part", json=",inline"), member(3, "Last", "int32")
        inner = member(2, "Inner", "int32")
        self.imports(spec(inlined, last, member(4, "Apart", "Part")) + struct("Part", inner))
        self.imports(spec(inlined, member(2, "Gap", "int32"), last, member(4, "Apart", "Part")) +
                     struct("Part", member(1, "Early", "int32"), inner), "v0.36.3")
        self.assertEqual(re.findall(r"int32_t (\w+)", self.generated("header", "coordination.v1")),
                         ["inner", "early", "inner", "last", "early", "gap"])
        tables = self.generated("tables", "coordination.v1")
        self.assertIn(".wire = Part_wire", tables)
        wire = tables.partition("> Part_wire{{")[2].partition("}};")[0]
        self.assertEqual(re.findall(r"\.number = (.*)}", wire), ["1, .sparse = true, .since = 36", "2"])


if __name__ == "__main__":
    unittest.main()
