"""Keeps Doxygen from reading commands into Markdown that was written for people."""

import re
from collections.abc import Callable

CODE_SPAN = r"``.+?``|`[^`]+`"


def for_doxygen(markdown: str, code: Callable[[str], str]) -> str:
    """Escapes the prose, which holds no block of code. `code` gives the markup for the text of a code span."""
    def convert(piece: re.Match[str]) -> str:
        if piece[0].startswith("`"):
            return code(piece[0].strip("`"))
        return piece[0] if piece["kept"] else "\\" + piece[0]

    return re.sub(rf"{CODE_SPAN}|(?P<kept>\]\([^)\s]*\)|\\\||^#+ |^> |^\|[-:| ]+$)|---?|[@\\#%<>&$]", convert,
                  markdown, flags=re.MULTILINE)


def as_code(text: str) -> str:
    """Doxygen takes a single backtick for a quotation mark when an apostrophe follows."""
    return f"``{text}``"
