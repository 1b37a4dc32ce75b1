"""The literature that docstrings cite, as text and as BibTeX."""

import inspect
import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

ENTRY = re.compile(r"^\.\. \[\d+\] (.*(?:\n +\S.*)*)", re.MULTILINE)
_PARTS = re.compile(
    r"(?P<author>.+?) \((?P<year>\d{4}|n\.d\.)\)\. (?P<title>.+?)(?:\.|(?<=\?))(?: |$)"
    r"(?P<where>.*?)\.? ?(?:doi:(?P<doi>\S+))?"
)
_PLACE = re.compile(
    r"(?P<name>.*?)(?: (?P<volume>\d+)(?:\((?P<number>[\d-]+)\))?)?"
    r"(?:, (?P<pages>[A-Za-z]?\d[\w-]*))?"
)
_BETWEEN_AUTHORS = re.compile(r"(?<=\.)(?:,? and|,) ")
_MEETING = re.compile("Conference|Symposium|Workshop")
_LATEX = {sign: f"\\{sign}" for sign in "#$%&_"} | {
    "\\": r"\textbackslash{}",
    "{": r"\textbraceleft{}",
    "}": r"\textbraceright{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
}


class Reference(NamedTuple):
    """One work, as a numbered list and a `.bib` file have it."""

    text: str
    bibtex: str


def references_in(described: object) -> list[Reference]:
    """The entries of a docstring's References section.

    Each reads `Surname, A. and Other, B. (2004). Title. Journal 13(4), 600-612. doi:10.1/x`, and
    may leave out what is not known after the title.
    """
    entries = ENTRY.findall(inspect.cleandoc(described.__doc__ or ""))
    texts = (" ".join(entry.split()) for entry in entries)
    return [Reference(text, _as_bibtex(text)) for text in texts]


def bibtex_entry(kind: str, key: str, fields: Mapping[str, str | None]) -> str:
    """An entry without its empty fields, whose values stay plain text."""
    lines = [f"@{kind}{{{key}"]
    for name, value in fields.items():
        if value:
            text = value if name == "doi" else value.translate(str.maketrans(_LATEX))
            # More braces keep a title's capitals, and keep a group's name whole.
            is_fixed = name == "title" or (name == "author" and "," not in text)
            lines.append(f"  {name} = {{{{{text}}}}}" if is_fixed else f"  {name} = {{{text}}}")
    return ",\n".join(lines) + "\n}"


def _as_bibtex(text: str) -> str:
    if not (parts := _PARTS.fullmatch(text)) or not (place := _PLACE.fullmatch(parts["where"])):
        return bibtex_entry("misc", _key(text), {"note": text})
    authors = _BETWEEN_AUTHORS.split(parts["author"].replace(" et al.", " and others"))
    year = parts["year"] if parts["year"].isdecimal() else ""
    if _MEETING.search(place["name"]):
        kind, container = "inproceedings", "booktitle"
    elif place["volume"] or place["pages"]:
        kind, container = "article", "journal"
    else:  # The text does not say whether the name is a publisher's or a journal's.
        kind, container = "misc", "howpublished"
    fields = {
        "author": " and ".join(authors),
        "title": parts["title"],
        container: place["name"],
        "volume": place["volume"],
        "number": place["number"],
        "pages": place["pages"] and place["pages"].replace("-", "--"),
        "year": year,
        "doi": parts["doi"],
    }
    first_word = next(word for word in parts["title"].split() if word not in ("A", "An", "The"))
    return bibtex_entry(kind, _key(authors[0].partition(",")[0] + year + first_word), fields)


def _key(text: str) -> str:
    return re.sub("[^a-z0-9]", "", unicodedata.normalize("NFKD", text).lower())[:40]
