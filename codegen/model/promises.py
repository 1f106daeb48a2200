"""Lays a release over the model so that programs still compile, and still send what they sent.

Two attributes of a field come from here, and not from Kubernetes:

  since=RELEASE  That import added it to a type that the model had. In C++ it follows the older members.
  sparse         Its zero is not sent, even in protobuf: a program that knows nothing of it leaves it so.
"""

import copy

from go_source import Refusal
from model_file import Field, Model, Type

# What decides whether a zero is sent, and where a member stands.
KEPT_ATTRIBUTES = ("required", "since", "sparse")


def added_field(field: Field, release: str) -> Field:
    attributes = {name: value for name, value in field.attributes.items() if name != "required"}
    attributes["since"] = release
    # The zero of these is sent in no encoding anyway.
    if not field.type.startswith(("?", "[]", "{}")) or "wrapped" in attributes:
        attributes["sparse"] = None
    return Field(field.name, field.type, attributes)


def kept_field(old: Field, new: Field) -> Field:
    """Merge rules and defaults are the new release's. The type, optional or not, stays."""
    attributes = {name: value for name, value in new.attributes.items() if name not in KEPT_ATTRIBUTES}
    attributes |= {name: value for name, value in old.attributes.items() if name in KEPT_ATTRIBUTES}
    if new.type == "?" + old.type:
        # Servers now tell its zero from absent. The member cannot, so its zero must mean absent.
        attributes.pop("required", None)
        attributes["sparse"] = None
    in_old_order = {name: attributes[name] for name in old.attributes if name in attributes}
    return Field(old.name, old.type, in_old_order | attributes)


def kept_type(name: str, old: Type, new: Type, release: str) -> Type:
    fields = dict(old.fields)
    for number, field in new.fields.items():
        if before := old.fields.get(number):
            if (before.name, before.type.removeprefix("?")) != (field.name, field.type.removeprefix("?")):
                raise Refusal(f"{name}: field {number} was {before.name} {before.type} and is now "
                              f"{field.name} {field.type}; that would break users' code")
            fields[number] = kept_field(before, field)
        elif field.name == "-":
            raise Refusal(f"{name} now inlines {field.type}, whose zeros would be sent by every program")
        elif any(other.name == field.name for other in old.fields.values()):
            raise Refusal(f"{name}: {field.name} now has the number {number}, which older servers would not know")
        else:
            fields[number] = added_field(field, release)
    return Type(old.attributes | new.attributes, fields)


def keep_promises(old: Model, new: Model) -> Model:
    """An import only adds: what the release dropped stays."""
    if not old.release:
        raise Refusal("the file to add to is not a model: it names no release")
    if int(new.release.partition(".")[2]) < int(old.release.partition(".")[2]):
        raise Refusal(f"the sources are those of {new.release}, and the model already has {old.release}")
    result = copy.deepcopy(old)
    result.release = new.release
    for name, new_type in new.types.items():
        result.types[name] = kept_type(name, old.types[name], new_type, new.release) if name in old.types else new_type
    for name, values in new.enums.items():
        result.enums.setdefault(name, set()).update(values)
    return result
