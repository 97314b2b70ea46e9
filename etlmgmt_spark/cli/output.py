"""Printing results. Whatever an export holds stays text, in a terminal and in a spreadsheet."""

import json
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain
from types import NoneType
from typing import Any

Rows = Sequence[Sequence[object]]

# Control characters, and those that change the direction of the text around them.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_WIDEST_PADDED = 80
_json_cell = json.JSONEncoder(ensure_ascii=False).encode


def say(message: str) -> None:
    print(_printable_lines(message), file=sys.stderr, flush=True)


def print_text(text: str) -> None:
    """A result of several lines, such as SQL."""
    print(_printable_lines(text))


def print_json(value: object) -> None:
    from msgspec.json import encode, format

    data = encode(value if _is_plain([value]) else _plain(value))
    text = format(data, indent=2 if sys.stdout.isatty() else 0).decode()
    if not text.isascii() or "\x7f" in text:  # JSON itself escapes the other controls
        text = _CONTROLS.sub(lambda m: "\n" if m[0] == "\n" else f"\\u{ord(m[0]):04x}", text)
    print(text)


def print_csv(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    import csv

    writer = csv.writer(sys.stdout)
    writer.writerow(map(_csv_cell, columns))
    writer.writerows(map(_csv_cell, row) for row in rows)


def print_table(columns: Sequence[str], rows: Rows) -> None:
    """Nothing is cut or wrapped, so that an id can be copied and a line found with grep."""
    padded = [_column(name, [row[place] for row in rows]) for place, name in enumerate(columns)]
    sys.stdout.writelines(f"{'  '.join(line).rstrip()}\n" for line in zip(*padded, strict=True))


def _column(name: str, values: Sequence[object]) -> Iterator[str]:
    """Its heading, a rule, and its cells, all of one width."""
    cells = [_printable(_table_cell(value)) for value in (name, *values)]
    width = min(max(map(_width, set(cells))), _WIDEST_PADDED)
    cells.insert(1, "-" * width)
    return map(cache(partial(_padded, width, all(map(_is_number, values)))), cells)


def _is_plain(values: list[Any]) -> bool:
    """Whether all are in JSON's own types. It goes by levels, as a result may have millions."""
    kinds = set(map(type, values)) - {str, int, bool, float, NoneType}
    if not kinds or not kinds <= {list, tuple, dict}:
        return not kinds
    held = [value for value in values if type(value) in kinds]
    if dict in kinds:
        if set(map(type, chain.from_iterable(v for v in held if type(v) is dict))) - {str}:
            return False
        held = [value.values() if type(value) is dict else value for value in held]
    return _is_plain([*chain.from_iterable(held)])


def _plain(value: object) -> object:
    """The value in JSON's own types."""
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, float):
        return float(value) if abs(value) < float("inf") else None
    if isinstance(value, (list, tuple)):
        return [item if type(item) is str else _plain(item) for item in value]
    if isinstance(value, (dict, Mapping)):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, bytes):
        return value.hex()
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if hasattr(value, "__float__"):  # a decimal
        return int(str(value)) if str(value).lstrip("-").isdigit() else float(value)
    if hasattr(value, "__struct_fields__"):
        return {name: _plain(getattr(value, name)) for name in value.__struct_fields__}
    return str(value)


def _csv_cell(value: object) -> object:
    plain = value if type(value) is str else _plain(value)
    if isinstance(plain, (list, dict)):
        return _json_cell(plain)
    return f"'{plain}" if isinstance(plain, str) and _FORMULA.match(plain) else plain


def _table_cell(value: object) -> str:
    if isinstance(value, (str, int)):
        return str(value)
    plain = _plain(value)
    if isinstance(plain, float):
        return str(round(plain, 4))
    if isinstance(plain, list):
        return ", ".join([item if type(item) is str else _table_cell(item) for item in plain])
    if isinstance(plain, dict):
        return "{" + ", ".join(f"{key}: {_table_cell(item)}" for key, item in plain.items()) + "}"
    return "" if plain is None else str(plain)


def _is_number(value: object) -> bool:
    return value is None or (isinstance(value, int | float) and not isinstance(value, bool))


def _printable(text: str) -> str:
    return text if text.isprintable() else _CONTROLS.sub(lambda m: ascii(m[0])[1:-1], text)


def _printable_lines(text: str) -> str:
    return "\n".join(_printable(line.expandtabs(4)) for line in re.split(r"\r?\n", text))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    letters = (letter for letter in text if not unicodedata.combining(letter))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in letters)


def _padded(width: int, to_the_right: bool, text: str) -> str:
    space = " " * (width - _width(text))
    return space + text if to_the_right else text + space
