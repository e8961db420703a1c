"""What one cell cannot say, and its column may: whether 01/02 is in January, whether 1.234 is over a thousand."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from botkit.errors import MalformedError

T = TypeVar("T")


class AmbiguousError(MalformedError):
    """A cell has several readings, and nothing so far has told them apart."""


@dataclass
class Convention:
    """The ways in which a column may be written, narrowed by each cell that fits only some of them."""

    subject: str
    possible: set[str]
    _remedy: str
    _given: str | None
    _usual: str | None = None
    _witness: str = ""

    def resume(self, earlier: "Convention") -> None:
        self.possible, self._witness = earlier.possible, earlier._witness

    def choose(self, cell: str, readings: Mapping[str, T]) -> T:
        """The one reading of a cell that agrees with its column."""
        fitting = self.possible.intersection(readings)
        if not fitting:
            raise MalformedError(f"{cell!r} has another {self.subject} than {self._witness!r} in the same column")
        if fitting != self.possible:
            self.possible, self._witness = fitting, cell
        values = {readings[way] for way in fitting}
        if len(values) > 1:
            choices = " or ".join(sorted(map(str, values)))
            raise AmbiguousError(f"{cell!r} is ambiguous: it may be {choices}. Say which with {self._remedy}")
        return values.pop()

    def settle(self, table: Iterable["Convention"]) -> None:
        """Where the whole column leaves it open: the user's word, else what the table's other columns agree on."""
        agreed = self.possible.intersection(*(other.possible for other in table if other.subject == self.subject))
        for hint in ({self._given}, agreed, {self._usual}):
            self.possible = self.possible.intersection(hint) or self.possible
