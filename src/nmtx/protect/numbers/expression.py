"""A numeric expression, apart from how any language writes it."""

from decimal import Decimal
from enum import Enum, auto
from typing import NamedTuple


class Role(Enum):
    AMOUNT = auto()
    OVER = auto()  # More than the amount.
    DISCOUNT = auto()  # The percentage that is taken off.
    DATE = auto()  # Year, month and day. One that is not given is 0.
    TIME = auto()  # Hours and minutes.
    UNREAD = auto()  # It has two readings, or none, and is carried over as typed.


class Expression(NamedTuple):
    values: tuple[Decimal, ...]
    pattern: str = "{}"  # What stands around the values, as in "${}-{}" or "{} kg".
    role: Role = Role.AMOUNT
    grouped: bool = True  # Whether its thousands are set apart. A year's are not.
    scaled: bool = False  # Whether it had numerals or scale words, so that a language with 万 may use that.
    # Small counts, dates and times change their wording, as 3月 becomes March, so the model gets the first try.
    is_worded_by_model: bool = False


Located = tuple[int, int, Expression]  # With its start and end.
