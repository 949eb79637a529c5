"""The exceptions that placelore raises on purpose. Each message says what, where and what to do."""

import difflib
from collections.abc import Iterable


class PlaceloreError(Exception):
    """Base of every error that the user can mend. The command line prints it and exits with status 2."""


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
    """A sentence, with a leading space, that names near matches; empty when there are none."""
    folded = {
        name.casefold(): name
        for name in known
        if abs(len(name) - len(wanted)) <= max(4, len(wanted) // 2)
    }
    nearby = sorted(folded, key=lambda name: name[:2] != wanted[:2].casefold())[:20_000]
    close = difflib.get_close_matches(wanted.casefold()[:200], nearby, n=3)
    return f" Did you mean {', '.join(repr(folded[name]) for name in close)}?" if close else ""
