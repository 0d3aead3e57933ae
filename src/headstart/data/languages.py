"""Columns that are named for languages."""

from headstart.data.spelling import key

_LISTED = """af Afrikaans am Amharic ar Arabic bg Bulgarian bn Bengali ca Catalan cs Czech cy Welsh da Danish de German
el Greek en English es Spanish et Estonian eu Basque fa Persian fi Finnish fr French ga Irish he Hebrew hi Hindi
hr Croatian hu Hungarian id Indonesian is Icelandic it Italian ja Japanese ko Korean lt Lithuanian lv Latvian
ms Malay nl Dutch no Norwegian pl Polish pt Portuguese ro Romanian ru Russian sk Slovak sl Slovenian sr Serbian
sv Swedish sw Swahili ta Tamil th Thai tl Tagalog tr Turkish uk Ukrainian ur Urdu vi Vietnamese yo Yoruba zh Chinese
zu Zulu""".split()  # noqa: SIM905
NAMES = dict(zip(_LISTED[::2], _LISTED[1::2], strict=True))
_CODES = {name.lower(): code for code, name in NAMES.items()}


def code_of(name: str) -> str:
    """`fr` for FR or French. Any other name stands for itself."""
    return _CODES.get(key(name), key(name))
