"""Reads struct layouts from the reflection tables of a Go executable.

OpenAPI gives neither protobuf field numbers nor which fields tell zero from absent. Go's
reflection tables give both, and survive stripping. Needs readelf and a 64-bit little-endian ELF.
"""

import dataclasses
import re
import struct
import subprocess

MAP, POINTER, SLICE, STRING, STRUCT = 21, 22, 23, 24, 25
SCALARS = {1: "bool", 5: "int32", 6: "int64", 8: "byte", 14: "double", STRING: "string"}


@dataclasses.dataclass
class Member:
    go_name: str
    tags: dict
    type: "Type"


class Type:
    """A runtime._type at an address in the image."""

    def __init__(self, image, address):
        self.image, self.address = image, address
        self.flags = image.read("B", address + 20)
        self.kind = image.read("B", address + 23) & 31

    def _type_at(self, offset):
        return Type(self.image, self.image.read("<Q", self.address + offset))

    @property
    def element(self):
        return self._type_at(56 if self.kind == MAP else 48)

    @property
    def name(self):
        """The name without its package."""
        return self.image.name_at_offset(self.address + 40).split(".")[-1]

    @property
    def package(self):
        """The import path of a named struct or string type, else ''."""
        if not self.flags & 1 or self.kind not in (STRUCT, STRING):
            return ""
        return self.image.name_at_offset(self.address + (80 if self.kind == STRUCT else 48))

    @property
    def members(self):
        first, count = (self.image.read("<Q", self.address + at) for at in (56, 64))
        for address in range(first, first + 24 * count, 24):
            name, tag = self.image.name_and_tag(self.image.read("<Q", address))
            yield Member(name, dict(re.findall(r'(\w+):"([^"]*)"', tag)),
                         Type(self.image, self.image.read("<Q", address + 8)))


class Image:
    def __init__(self, path):
        with open(path, "rb") as file:
            self.bytes = file.read()
        listing = subprocess.run(["readelf", "-SW", "--", path], capture_output=True, text=True,
                                 check=True).stdout
        pattern = r"\]\s+(\.\S+)\s+PROGBITS\s+([0-9a-f]{16})\s+([0-9a-f]+)\s+([0-9a-f]+)"
        self.sections = {row[1]: tuple(int(number, 16) for number in row.groups()[1:])
                         for row in re.finditer(pattern, listing)}
        self.links = self.sections.get(".typelink") or self.sections.get(".data.rel.ro.typelink")
        if not self.links:
            raise SystemExit(f"{path} is not a Go executable: it has no type links")
        self.types_base = (self.sections.get(".data.rel.ro") or self.sections[".rodata"])[0]

    def _offset(self, address):
        return next(address - start + at for start, at, size in self.sections.values()
                    if start <= address < start + size)

    def read(self, form, address):
        return struct.unpack_from(form, self.bytes, self._offset(address))[0]

    def _text(self, at):
        length = shift = 0
        while True:
            byte, at = self.bytes[at], at + 1
            length, shift = length | (byte & 127) << shift, shift + 7
            if byte < 128:
                return self.bytes[at:at + length].decode(), at + length

    def name_and_tag(self, address):
        at = self._offset(address)
        name, end = self._text(at + 1)
        return name, self._text(end)[0] if self.bytes[at] & 2 else ""

    def name_at_offset(self, address):
        offset = self.read("<i", address)
        return self.name_and_tag(self.types_base + offset)[0] if offset else ""

    def structs(self):
        """Every named struct, by (import path, name)."""
        _, at, size = self.links
        linked = (Type(self, self.types_base + link)
                  for (link,) in struct.iter_unpack("<i", self.bytes[at:at + size]))
        targets = (pointer.element for pointer in linked if pointer.kind == POINTER)
        return {(each.package, each.name): each for each in targets if each.kind == STRUCT}
