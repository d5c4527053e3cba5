"""Writes a workbook's number as its cell shows it, but with no digit rounded away."""

import re

_TOKEN = re.compile(
    r"""
      "(?P<quoted>[^"]*)" | \\(?P<escaped>.) | \[\$(?P<currency>[^\]-]*)[^\]]*\]
    | (?P<unseen>\[[^\]]*\]|[_*].|,)
    | (?P<digit>[0\#?]|General|@) | (?P<point>\.(?=[0\#?])) | (?P<other>.)
    """,
    re.VERBOSE,
)
_SCIENTIFIC_OR_FRACTION = re.compile(r"[0#]E[-+]|[?#]/", re.IGNORECASE)


def shown_number(value: float, style: str) -> str:
    if abs(value) >= 1e15:
        # Excel keeps 15 digits. In this form it is refused as an id.
        return f"{value:.14E}"
    if style.endswith("%"):
        return f"{value * 100:.12g}%"
    plain = f"{value:.15g}"
    if style == "General" or "e" in plain or _SCIENTIFIC_OR_FRACTION.search(style):
        return plain
    tokens = [t for t in _TOKEN.finditer(style.partition(";")[0]) if not t["unseen"]]
    places = [at for at, token in enumerate(tokens) if token["digit"]]
    point = next((at for at, token in enumerate(tokens) if token["point"]), len(tokens))
    if not (wholes := [at for at in places if at < point]):
        return plain
    whole, _, fraction = plain.lstrip("-").partition(".")
    fraction = fraction.ljust(sum(tokens[at][0] == "0" for at in places if at > point), "0")
    parts = ["" if t["digit"] or t["point"] else t[t.lastgroup or 0] for t in tokens]
    # Digits fill their places from the right, and the first place takes all that remain.
    for at in reversed(wholes):
        digits, whole = (whole, "") if at == wholes[0] else (whole[-1:], whole[:-1])
        parts[at] = digits or ("0" if tokens[at][0] == "0" else "")
    parts[wholes[-1]] += f".{fraction}" if fraction else ""
    return ("-" if value < 0 else "") + "".join(parts).strip()
