"""The text encoding of a spec or table."""

import codecs

import chardet

# A table's few accents cannot tell one code page from another, so only the commonest is offered.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def detect_encoding(raw: bytes) -> str:
    """Python's name for it."""
    found = chardet.detect(raw, max_bytes=len(raw) + 1, include_encodings=_ENCODINGS)
    return codecs.lookup(found["encoding"] or "utf-8").name
