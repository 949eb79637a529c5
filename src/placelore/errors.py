"""The exceptions that placelore raises on purpose. Each says what is wrong, and what to do."""

import difflib
import re
from collections.abc import Callable, Iterable
from contextvars import ContextVar

# These bound the time that a suggestion takes, in a vocabulary of any size.
_MOST_NAMES_COMPARED = 20_000
_MOST_LETTERS_COMPARED = 200

# What comes before a password, and the password: after a key, in a URL, or in one with no scheme.
_PASSWORDS = (
    re.compile(r"(?i)((?:password|passwd|pwd)\s*(?:=|%3D))(?!\*\*\*).+"),
    re.compile(r"(:/+[^\s:/]{0,200}:).{1,1000}(?=@)"),
    re.compile(r"(\w:)(?!/)\S{1,1000}(?=@[\w.-]+[:/])"),
)

# Messages name the flags of the command line. While the server answers a request, this holds the
# function that makes them name the endpoint's parameters instead.
WORDING: ContextVar[Callable[[str], str]] = ContextVar("wording", default=str)


def reworded(notes: Iterable[str]) -> list[str]:
    """Return some notes in the words of whoever asked: a client of the server, or anyone else."""
    return list(map(WORDING.get(), notes))


def without_passwords(text: str) -> str:
    """Return a message with stars for the password of any address that it quotes."""
    for pattern in _PASSWORDS:
        text = pattern.sub(r"\1***", text)
    return text


class PlaceloreError(Exception):
    """Any error that the user can mend. The command line prints it, and ends with status 2."""

    def __init__(self, message: str = "") -> None:
        super().__init__(without_passwords(message))


class InputError(PlaceloreError, ValueError):
    """A file, table, setting or query is wrong or ambiguous."""


class UnknownIdError(InputError, LookupError):
    """An id is not in the model."""


class UnknownKeywordError(InputError, TypeError):
    """A keyword is neither a parameter of the function nor a setting of the method.

    Attributes:
        keyword: The keyword as it was spelt.
        known: The keywords that would have been taken.
    """

    def __init__(self, message: str, keyword: str = "", known: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.keyword = keyword
        self.known = tuple(known)


class ModelFileError(PlaceloreError):
    """A model file is damaged, of the wrong kind, or of a newer format."""


class UnsupportedError(PlaceloreError):
    """The model's method or inputs cannot answer this query, or an optional extra is missing."""


def did_you_mean(wanted: str, known: Iterable[str]) -> str:
    """Return a sentence that names up to three near matches, or "" if there is none.

    The sentence starts with a space, so that it can follow any message.
    """
    folded_wanted = wanted.casefold()
    largest_gap = max(4, len(wanted) // 2)
    of_like_length = [name for name in known if abs(len(name) - len(wanted)) <= largest_gap]
    spellings = {name.casefold(): name for name in of_like_length}

    # Names that start with the same two letters come first, in case some must be left out.
    in_order = sorted(spellings, key=lambda name: name[:2] != folded_wanted[:2])
    close = difflib.get_close_matches(
        folded_wanted[:_MOST_LETTERS_COMPARED], in_order[:_MOST_NAMES_COMPARED], n=3
    )
    if not close:
        return ""
    names = ", ".join(repr(spellings[name]) for name in close)
    return f" Did you mean {names}?"
