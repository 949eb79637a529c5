"""The library's refusals and notes, which name flags, as a client of the API needs them.

A flag of the endpoint that was asked becomes the name of its parameter. A later sentence that
advises anything else, such as a command or a flag of ``embed``, is of no use to a client. It is
left out, or gives way to what a request can do instead.
"""

import re
from collections.abc import Collection

# Text that a message quotes is the user's own, and is never changed.
_QUOTED = r"""(?<!\w)'(?:[^'\\]|\\.)*'(?!\w)|"(?:[^"\\]|\\.)*"|“[^”]*”"""
_COMMAND = r"`(?:placelore \w+|\w+ -)[^`]*`"
# A flag may have a value: a placeholder in capitals, a number, or a pair such as form=2.
_VALUE = r"[A-Z]{2,}(?:,[A-Z]+)*\b|\d+\b|\w+=\w+"
_FLAG = rf"(?<![\w/-])(?P<flag>--[a-z]+(?:-[a-z]+)*|-k)(?![\w-])(?: (?P<value>{_VALUE}))?"
_PART = re.compile(rf"(?P<quoted>{_QUOTED})|(?P<command>{_COMMAND})|{_FLAG}")
_SENTENCE = re.compile(rf"(?:{_QUOTED}|{_COMMAND}|.)+?(?:[.?](?=\s)|$)\s*", re.DOTALL)
_ASIDE_ON_PYTHON = re.compile(rf"({_QUOTED})| \(in Python: (?:[^()]|\([^()]*\))*\)")
_FRAME = re.compile(rf"(?P<quoted>{_QUOTED})|\bDataFrame\b")

# What a request can do in place of a flag that it cannot give.
_INSTEAD = {
    "--map": "Name each column for what it holds, and leave out the others.",
    "--region-id": "Call the column of ids region_id.",
    "--crs": "Give positions in degrees.",
    "--date-order": "Write dates as 2026-03-06.",
    "--since": "Whoever runs the server can start it with an earlier atlas.",
}


def for_client(message: str, parameters: Collection[str] = ()) -> str:
    """Return a refusal or a note as the client of an endpoint with these parameters needs it."""
    # The rows that a client sends reach the library as a DataFrame.
    message = _FRAME.sub(lambda part: part["quoted"] or "table", message)
    if "-" not in message and "`" not in message:
        return message
    message = _ASIDE_ON_PYTHON.sub(r"\1", message)
    # The first sentence says what is the matter, so it always stays.
    first, *later = _SENTENCE.findall(message)
    sentences = [without_flags(first)]
    for sentence in later:
        foreign = _foreign_to(parameters, sentence)
        if not foreign:
            sentences.append(without_flags(sentence))
        elif foreign in _INSTEAD and _INSTEAD[foreign] not in sentences:
            sentences.append(_INSTEAD[foreign])
    return " ".join(sentence.strip() for sentence in sentences)


def _parameter(flag: str) -> str:
    return flag.lstrip("-").replace("-", "_")


def _foreign_to(parameters: Collection[str], sentence: str) -> str:
    """Return a sentence's first command or flag that a request cannot give, if it has one."""
    for part in _PART.finditer(sentence):
        if part["command"]:
            return part["command"]
        if part["flag"] and _parameter(part["flag"]) not in parameters:
            return part["flag"]
    return ""


def without_flags(text: str) -> str:
    """Spell each flag as its parameter, whether or not a request can give that."""
    return _PART.sub(_respelt, text)


def _respelt(part: re.Match[str]) -> str:
    if part["quoted"]:
        return part["quoted"]
    if part["command"]:
        command, _, _ = part["command"].strip("`").partition(" -")
        return f"`{command}`"
    name = _parameter(part["flag"])
    # A request has its rows in it, and names no file.
    if part["value"] in (None, "FILE"):
        return f"`{name}`"
    return f"`{name}={part['value']}`"
