"""The names that a shared library exports, which the system's loader cannot list."""

from __future__ import annotations

import struct

_START = b"\x7fELF\x02\x01"  # of 64 bits, little-endian
_FILE = struct.Struct("<40xQ12xH")  # where the sections are, and how many
_SECTION = struct.Struct("<4xI16xQQI20x")  # kind, start, size, the section with its names
_SYMBOL = struct.Struct("<IBxH16x")  # name, kind, section
_DYNAMIC_SYMBOLS = 11
_OBJECT, _FUNCTION = 1, 2


def exports(image: bytes) -> tuple[set[str], set[str]]:
    """Its objects and its functions. Raises ValueError if the file is no whole library."""
    if not image.startswith(_START):
        raise ValueError("it is not a 64-bit shared library")
    found: dict[int, set[str]] = {_OBJECT: set(), _FUNCTION: set()}
    try:
        first, count = _FILE.unpack_from(image)
        sections = [_SECTION.unpack_from(image, first + i * _SECTION.size) for i in range(count)]
        for _, start, size, names in (s for s in sections if s[0] == _DYNAMIC_SYMBOLS):
            for name, kind, section in _SYMBOL.iter_unpack(image[start : start + size]):
                if section and kind & 0xF in found:
                    at = sections[names][1] + name
                    found[kind & 0xF].add(image[at : image.index(0, at)].decode())
    except (struct.error, IndexError):
        raise ValueError("it is cut short or damaged") from None
    return found[_OBJECT], found[_FUNCTION]
