"""The model of the API, and its text."""

import dataclasses

HEADER = """\
# The stable Kubernetes API: names, types and numbers. Written by import-release; do not edit.
# Derived from Kubernetes (The Kubernetes Authors, Apache-2.0).
#
# type PACKAGE.NAME [attribute...]    then a line for each field: NUMBER NAME TYPE [attribute...]
# enum PACKAGE.NAME                   then a line for each value
# A TYPE may start with ? (optional), [] (list) or {} (map). The NAME "-" inlines its type.
"""

# In the order in which they are written. A bare word, such as `required`, has the value None.
Attributes = dict[str, str | None]


@dataclasses.dataclass
class Field:
    name: str
    type: str
    attributes: Attributes = dataclasses.field(default_factory=dict)


@dataclasses.dataclass
class Type:
    attributes: Attributes
    # By protobuf number.
    fields: dict[int, Field] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass
class Model:
    release: str
    types: dict[str, Type] = dataclasses.field(default_factory=dict)
    enums: dict[str, set[str]] = dataclasses.field(default_factory=dict)


def parse_attributes(words: list[str]) -> Attributes:
    return {name: value if equals else None for name, equals, value in (word.partition("=") for word in words)}


def words_of(attributes: Attributes) -> list[str]:
    return [name if value is None else f"{name}={value}" for name, value in attributes.items()]


def parse(text: str) -> Model:
    model, block = Model(release=""), ""
    for line in text.splitlines():
        match line.split():
            case [_, *_] if line.startswith(" ") and block in model.enums:
                model.enums[block].add(line.strip())
            case [number, name, type_text, *words] if line.startswith(" "):
                model.types[block].fields[int(number)] = Field(name, type_text, parse_attributes(words))
            case ["release", release]:
                model.release = release
            case ["type", block, *words]:
                model.types[block] = Type(parse_attributes(words))
            case ["enum", block]:
                model.enums[block] = set()
    return model


def render(model: Model) -> str:
    lines = [HEADER, f"release {model.release}"]
    for name in sorted([*model.types, *model.enums]):
        if name in model.enums:
            lines += ["", f"enum {name}", *(f"  {value}" for value in sorted(model.enums[name]))]
            continue
        lines += ["", " ".join(["type", name, *words_of(model.types[name].attributes)])]
        lines += ["  " + " ".join([str(number), field.name, field.type, *words_of(field.attributes)])
                  for number, field in sorted(model.types[name].fields.items())]
    return "\n".join(lines) + "\n"
