"""What becomes of a malformed record: it stops the run, unless there is a file to set it aside in."""

import logging
from dataclasses import dataclass
from typing import IO

from botkit.errors import BotkitError

log = logging.getLogger(__name__)

_CAUSES_SHOWN = 10


@dataclass
class Rejects:
    file: IO[bytes] | None = None
    count: int = 0

    def add(self, where: str, cause: object, record: bytes) -> None:
        """Keep `record` as it was written, or raise if there is nowhere to keep it."""
        if self.file is None:
            raise BotkitError(f"{where}: {cause}. Correct it, or set such records aside with --rejects FILE")
        self.file.write(record.rstrip(b"\r\n") + b"\n")
        self.count += 1
        if self.count <= _CAUSES_SHOWN:
            log.warning("rejected %s: %s", where, cause)
