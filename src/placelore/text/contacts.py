"""Taking contact details out of text: e-mail addresses, handles, links and phone numbers.

``static/tokens.js`` does the same.
"""

import re
import unicodedata

from placelore.text.scripts import SPACED_CHARACTER, unicode_pattern

_LINK = re.compile(
    r"""
    (?:https?://|www\.) [!-~]+
    | (?<![a-z0-9-]) (?:[a-z0-9-]{1,63}\.){1,8}             # A bare host name, up to its ending.
      (?: (?:com|org|net|edu|gov|info|io) (?![a-z]) (?:/[!-~]*)?
        | (?:co|ly|gl|me|be) /[!-~]+                        # These endings need a path.
      )
    """,
    re.ASCII | re.VERBOSE | re.IGNORECASE,
)
_PHONE = re.compile(r"(?<!\d)\+?\(?\d(?:[\s().\-–/]{0,3}\d){6,}")

_MAILBOX = rf"[{SPACED_CHARACTER}_.+%'\-]{{1,64}}+"
_DOMAIN = rf"[{SPACED_CHARACTER}_\-]{{1,63}}+(?:\.[{SPACED_CHARACTER}\-]{{1,63}}+)+"
_HANDLE = rf"@(?:[{SPACED_CHARACTER}_]+(?:[.-][{SPACED_CHARACTER}_]+)*|\w+)"
_ADDRESS_OR_HANDLE = f"{_MAILBOX}@{_DOMAIN}|{_HANDLE}"

# An address may be spelt out or spaced, as in "ann [at] example dot org". Arrow's RE2 must read
# these pieces as Python does.
_DOT = r"(?:\s?[\[({<]\s?(?:dot|\.)\s?[\])}>]\s?|\sdot\s|\.)"
_LABEL = r"[^\x00-,./:-@\[-^`{-\x7f]+"  # Letters, digits, "-", "_", and all outside ASCII.
_BRACKETED_AT = r"[\[({<]\s?(?:at|@)\s?[\])}>]"
_SPACED_AT = r"(?:[@＠]\s|\s[@＠]|\sat\s)"
_COUNTRY = rf"{_DOT}[a-z][a-z]"
_ENDING = rf"(?:{_COUNTRY}|(?:{_DOT}|\s\.\s)(?:com|org|net|edu|gov|info|biz))(?:{_COUNTRY})?\b"
# Such an address from its "at" on. A plain "at" is a common word, so it needs a likely ending.
_AT_HOST = (
    rf"{_BRACKETED_AT}\s?{_LABEL}(?:{_DOT}{_LABEL})+"
    rf"|{_SPACED_AT}\s?(?:{_LABEL}{_DOT}){{0,4}}{_LABEL}{_ENDING}"
)
_SPELT_HOST = re.compile(_AT_HOST, re.ASCII | re.IGNORECASE)
_SPELT_MAILBOX = re.compile(
    rf"(?:{_LABEL}(?:{_DOT}|[+%'])){{0,8}}{_LABEL}\s*\Z", re.ASCII | re.IGNORECASE
)
_LONGEST_MAILBOX = 100  # In characters. Searching further back would take quadratic time.

# This finds the texts that must be scrubbed whole, since a detail in them may run across spaces.
SPACED_CONTACT = rf"(?i){_AT_HOST}|\pN(?:[\pZ\s().\-–/（）－]{{0,3}}\pN){{6}}"

# A quick test that passes most short texts: plain words, one short number, and final full stops.
_PLAIN_WORDS = r"[-A-Za-z#&'!?,;\"* ()]*+"
_HARMLESS = re.compile(rf"(?!.*dot){_PLAIN_WORDS}\d{{0,6}}+{_PLAIN_WORDS}\.*+\)?", re.IGNORECASE)


def scrub(text: str) -> str:
    """Return a text without its contact details. One that has none is returned as it is."""
    if _HARMLESS.fullmatch(text):
        return text
    normal = unicodedata.normalize("NFKC", text)
    cleaned = _without_spelt_addresses(normal)
    if "@" in cleaned:
        cleaned = unicode_pattern(_ADDRESS_OR_HANDLE).sub(" ", cleaned, concurrent=False)
    if "." in cleaned or "/" in cleaned:
        cleaned = _LINK.sub(" ", cleaned)
    cleaned = _PHONE.sub(" ", cleaned)
    if cleaned == normal:
        return text
    return " ".join(cleaned.split())


def has_spaced_contact(text: str) -> bool:
    """Say whether a text may hold a contact detail that runs across spaces."""
    if _HARMLESS.fullmatch(text):
        return False
    return bool(unicode_pattern(SPACED_CONTACT).search(text))


def _without_spelt_addresses(text: str) -> str:
    *before_hosts, rest = _SPELT_HOST.split(text)
    parts = []
    for part in before_hosts:  # Each of these ends in a mailbox.
        head = part[:-_LONGEST_MAILBOX]
        tail = part[-_LONGEST_MAILBOX:]
        parts.append(head + _SPELT_MAILBOX.sub("", tail))
    return " ".join([*parts, rest])
