"""Numbers and lists of them, as text files spell them."""

import re
from decimal import Decimal

from graphhash._matrix import fault

ROUNDS_TO_INFINITY = 2.0**128 - 2.0**103  # as float32
MINUS = "−"

THOUSANDS = re.compile(r"\s*[-+−]?[1-9]\d{0,2},\d{3}\s*")
POINTED_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}\.\d{3}")
# A whole number from a column of floats, by pandas or np.savetxt. 1.000 could be a thousand.
WHOLE_FLOAT = re.compile(r"-?(0|[1-9]\d*)[.,](0|00|0000+)|-?\d\.\d{18}e\+\d\d")
BIGINT = re.compile(r"0|-?[1-9][0-9]{0,18}")

LIST_START = re.compile(r"\s*(array\(|tensor\()?[\[({]\s*((array\(|tensor\()?[\[({])?")
# What NumPy and PyTorch print around their numbers.
WRAPPING = re.compile(r"\b(array|tensor|np\.\w+)\(|,\s*(dtype|device|grad_fn|requires_grad)=[^,)]+")
ROW = re.compile(r"\[([^\[\]]*)\]")


def is_bigint(text: str) -> bool:
    """Whether a bigint would print as this very text."""
    return bool(BIGINT.fullmatch(text)) and -(2**63) <= int(text) < 2**63


def whole(text: str) -> int | None:
    """The integer, if that loses nothing, as it would of 007."""
    if is_bigint(text):
        return int(text)
    if WHOLE_FLOAT.fullmatch(text):
        value = Decimal(text.replace(",", "."))
        return int(value) if abs(value) <= 2**53 and value == int(value) else None
    return None


def pointed(text: str) -> str:
    return text.replace(",", ".").replace(MINUS, "-")


def number(text: str) -> float | None:
    try:
        return None if "_" in text else float(pointed(text))
    except ValueError:
        return None


def decimal_mark(text: str) -> str | None:
    """The point or comma of a number, unless it could divide thousands."""
    if number(text) is None or THOUSANDS.fullmatch(text) or POINTED_THOUSANDS.fullmatch(text):
        return None
    return "," if "," in text else "." if "." in text else None


def why_not_a_value(text: str) -> str | None:
    if not text.strip():
        return "is empty"
    if (value := number(text)) is None:
        return f"is {text[:40]!r}, not a number"
    return None if abs(value) < ROUNDS_TO_INFINITY else fault(value)


def list_depth(text: str) -> int:
    """1 for what starts as a list of numbers, 2 for a list of those, and otherwise 0."""
    start = LIST_START.match(text)
    if not start or not re.match(r"[\s(]*([-+−]?\.?\d|np\.|nan\b)", text[start.end() :]):
        return 0
    if text.lstrip().startswith("(") and ", " not in text:
        return 0  # as accountants write a negative number
    if re.search(r"[^-+−\d\s.,eE\[\](){}]", re.sub("nan|inf", "", WRAPPING.sub("", text))):
        return 0  # such as the SMILES [2H]O
    return 2 if start[2] else 1


def read_list(text: str) -> list[float] | list[list[float]]:
    """A vector or a matrix, as JSON, Python, NumPy, PyTorch or PostgreSQL prints one."""
    if "..." in text:
        raise ValueError("was cut short with ... when printed; save lists, or use Parquet")
    bare, wrappers = WRAPPING.subn("", text)
    bare = bare.replace(")", "") if wrappers else bare.replace("(", "[").replace(")", "]")
    bare = bare.replace("{", "[").replace("}", "]").replace(MINUS, "-")
    try:
        rows = [[float(value) for value in _items(row)] for row in ROW.findall(bare)]
    except ValueError:
        rows = []
    around = re.sub(r"[\s,]", "", ROW.sub("", bare))
    if "_" in bare or not rows or around not in ("[]", "" if len(rows) == 1 else "[]"):
        raise ValueError(f"is {text[:40]!r}, not a list of numbers")
    for at, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise ValueError(f"has {len(row)} values in row {at + 1}, but {len(rows[0])} in row 1")
    return rows if around else rows[0]


def _items(row: str) -> list[str]:
    return row.strip().removesuffix(",").split(",") if "," in row else row.split()


class NumberReader:
    """Reads numbers with either decimal mark, so long as the file leaves no doubt of it."""

    def __init__(self, comma_is_decimal: bool) -> None:
        self.first: dict[str, str] = {}  # where each mark was first seen
        self.comma_is_decimal = comma_is_decimal

    def read(self, texts: list[str], line: int) -> list[float] | None:
        """None if one of them has a fault."""
        joined = "".join(texts)
        is_foreign = "," in joined or MINUS in joined
        try:
            values = list(map(float, map(pointed, texts) if is_foreign else texts))
        except ValueError:
            return None
        is_suspect = "_" in joined or not sum(map(abs, values)) < 1e38
        if is_suspect and any(map(why_not_a_value, texts)):
            return None
        for mark in ".,":
            if mark in joined and mark not in self.first:
                self.first[mark] = f"{next(t for t in texts if mark in t)!r} on line {line}"
        if len(self.first) == 2:
            raise ValueError(
                f"{self.first['.']} has a point and {self.first[',']} a comma;"
                " use one decimal mark, and no separator of thousands"
            )
        if "," in joined and not self.comma_is_decimal:
            self.comma_is_decimal = any("," in t and not THOUSANDS.fullmatch(t) for t in texts)
        return values

    def finish(self) -> None:
        if "," in self.first and not self.comma_is_decimal:
            raise ValueError(
                f"the comma of {self.first[',']} could mark decimals or thousands;"
                " use a decimal point, and no separator of thousands"
            )
