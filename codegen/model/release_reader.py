"""Makes the model of one release from its Go sources.

Names, protobuf numbers and optionality come from the structs. Required fields, defaults, merge rules
and enumerations come from the markers, read as Kubernetes reads them for its OpenAPI documents.
"""

import json
import re

from go_source import Declaration, Member, Refusal, Sources
from model_file import Attributes, Field, Model, Type, parse_attributes

PACKAGES = ["k8s.io/api/*/v*", "k8s.io/apimachinery/pkg/apis/meta/v1",
            "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1",
            "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"]
STABLE = re.compile(r"/v\d+$")
SCALARS = {"bool": "bool", "int32": "int32", "int64": "int64", "float64": "double", "string": "string",
           "[]byte": "bytes"}
OWN_CODECS = {"api/resource.Quantity": "quantity", "util/intstr.IntOrString": "int-or-string",
              "meta/v1.Time": "time", "meta/v1.MicroTime": "micro-time", "meta/v1.Duration": "duration",
              "meta/v1.FieldsV1": "json", "pkg/runtime.RawExtension": "json", "apiextensions/v1.JSON": "json"}
MERGE_MARKERS = {"listType": "list", "listMapKey": "keys", "mapType": "map", "structType": "map",
                 "patchStrategy": "patch", "patchMergeKey": "patch-key"}
ALL_VERBS = {"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"}


def model_name(declaration: Declaration) -> str:
    return ".".join([*declaration.package.split("/")[-2:], declaration.name])


def parse_kinds(text: str) -> dict[str, Attributes]:
    rows = (line.split() for line in text.splitlines() if line and not line.startswith("#"))
    return {name: parse_attributes(words) for name, *words in rows}


def release_of(sources: Sources) -> str:
    """The module k8s.io/api at v0.36.3 belongs to Kubernetes 1.36, and asks for its sibling's same tag."""
    path = sources.root / "api/go.mod"
    if not (match := re.search(r"k8s\.io/apimachinery v0\.([1-9]\d*)\.\d+$", path.read_text(), re.MULTILINE)):
        raise Refusal(f"{path} names no release: check out a tag such as v0.36.3")
    return f"1.{match[1]}"


def verbs_of(declaration: Declaration) -> str:
    def listed(marker: str) -> set[str]:
        return {verb.lower() for line in declaration.all_markers.get(marker, []) for verb in line.split(",")}
    return ",".join(sorted((listed("genclient:onlyVerbs") or ALL_VERBS) - listed("genclient:skipVerbs")))


def is_required(member: Member) -> bool:
    return "required" in member.markers or not ("optional" in member.markers or "omitempty" in member.tags["json"])


class ReleaseReader:
    def __init__(self, sources: Sources, kinds: dict[str, Attributes]) -> None:
        self.sources, self.kinds = sources, kinds
        self.model = Model(release_of(sources))
        # Markers count only in the types of which a server publishes a schema.
        self.has_schema = True

    def read(self) -> Model:
        kinds = self.declared_kinds()
        for declaration in kinds:
            if "no-schema" not in self.kinds[model_name(declaration)]:
                self.add_struct(declaration)
        self.has_schema = False
        for declaration in kinds:
            self.add_struct(declaration)
        return self.model

    def declared_kinds(self) -> list[Declaration]:
        declarations: list[Declaration] = []
        for pattern in PACKAGES:
            if not (packages := self.sources.matching(pattern)):
                raise Refusal(f"{self.sources.root} lacks the Go package {pattern}")
            for package in filter(STABLE.search, packages):
                declarations += self.sources.package(package).types.values()
        for declaration in declarations:
            if "genclient" in declaration.all_markers and model_name(declaration) not in self.kinds:
                raise Refusal(f"{model_name(declaration)} is a new kind: give it a line in kinds.txt")
        return [declaration for declaration in declarations if model_name(declaration) in self.kinds]

    def kind_attributes(self, declaration: Declaration) -> Attributes:
        if (listed := self.kinds.get(model_name(declaration))) is None:
            return {}
        attributes: Attributes = {"group": self.sources.constant(f"{declaration.package}.GroupName")[1]}
        if "plural" in listed:
            attributes["plural"] = listed["plural"]
            if "genclient:nonNamespaced" in declaration.all_markers:
                attributes["cluster"] = None
            attributes["verbs"] = verbs_of(declaration)
        return attributes | {name: value for name, value in listed.items() if name != "no-schema"}

    def add_struct(self, declaration: Declaration) -> str:
        name = model_name(declaration)
        if name in self.model.types:
            return name
        added = self.model.types[name] = Type(self.kind_attributes(declaration))
        if declaration.markers.get("structType") == ["atomic"] and self.has_schema:
            added.attributes["atomic"] = None
        for member in declaration.members:
            if member.name == "TypeMeta":
                continue  # Protobuf has it in the envelope, and C++ in the type.
            if not (number := re.search(r",(\d+)", member.tags.get("protobuf", ""))):
                raise Refusal(f"{name}.{member.name} has no protobuf number")
            if "json" not in member.tags:
                added.attributes["union"] = None
            added.fields[int(number[1])] = self.field(member, declaration)
        return name

    def field(self, member: Member, owner: Declaration) -> Field:
        name = member.tags.get("json", member.name).partition(",")[0]
        if not name:
            return Field("-", self.type_text(member.type))
        field = Field(name, self.type_text(member.type))
        described = "json" in member.tags and self.has_schema
        if described and is_required(member):
            field.attributes["required"] = None
        # Protobuf makes a message of a list type that has a name and this marker.
        is_named_list = field.type.startswith("[]") and not member.type.startswith("[]")
        if is_named_list and "protobuf.nullable" in self.sources.declaration(member.type).markers:
            field.attributes["wrapped"] = None
        if described:
            field.attributes |= {word: ",".join(member.markers[marker])
                                 for marker, word in MERGE_MARKERS.items() if marker in member.markers}
            if default := self.default_of(member, owner):
                field.attributes["default"] = json.dumps(default, separators=(",", ":")).replace(" ", r"\u0020")
        return field

    def default_of(self, member: Member, owner: Declaration) -> object:
        text = member.markers.get("default", ["null"])[0]
        if reference := re.fullmatch(r"ref\((.+)\)", text):
            return self.sources.constant(reference[1] if "." in reference[1] else f"{owner.package}.{reference[1]}")[1]
        return json.loads(text)

    def type_text(self, go_type: str) -> str:
        if go_type in SCALARS:
            return SCALARS[go_type]
        if container := re.fullmatch(r"(\*|\[\]|map\[[^]]*\])(.+)", go_type):
            return {"*": "?", "[]": "[]"}.get(container[1], "{}") + self.type_text(container[2])
        if codec := OWN_CODECS.get("/".join(go_type.split("/")[-2:])):
            return codec
        declaration = self.sources.declaration(go_type)
        if declaration.underlying == "struct":
            return self.add_struct(declaration)
        if self.has_schema and self.is_enum(declaration):
            self.add_enum(declaration)
        return self.type_text(declaration.underlying)

    def is_enum(self, declaration: Declaration) -> bool:
        """An alias in a beta version, which Kubernetes reads last, must have the marker too."""
        name = f"{declaration.package}.{declaration.name}"
        return declaration.underlying == "string" and "enum" in declaration.markers and all(
            "enum" in alias.markers for beta in self.sources.matching(declaration.package + "beta*")
            for alias in self.sources.package(beta).types.values() if alias.underlying == name)

    def add_enum(self, declaration: Declaration) -> None:
        constants = self.sources.package(declaration.package).constants
        values = {self.sources.constant(f"{declaration.package}.{name}")[1] for name, constant in constants.items()
                  if constant.type == f"{declaration.package}.{declaration.name}"}
        self.model.enums[model_name(declaration)] = values - {""}
