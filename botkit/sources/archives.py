"""The members of tar and zip archives. They are read as streams, and never written under their own names."""

import io
import logging
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from botkit.errors import BotkitError
from botkit.streams.inputs import ZIP_MAGIC, Input, Meter, seekable

log = logging.getLogger(__name__)

# A member's name and content; or, for a spreadsheet, which is a zip too, the whole file with no name.
Member = tuple[str | None, IO[bytes]]

_WORKBOOK_MEMBERS = {"xl/workbook.xml", "content.xml"}


def is_archive(opened: Input) -> bool:
    try:
        # Old tar files have no magic number, only their header's checksum.
        return bool(tarfile.TarInfo.frombuf(opened.head[: tarfile.BLOCKSIZE], "utf-8", "replace"))
    except tarfile.HeaderError:
        return opened.head.startswith(ZIP_MAGIC)


class _StrictHeader(tarfile.TarInfo):
    """tarfile takes a cut or garbled header for the end of the archive, which would lose members in silence."""

    @classmethod
    def fromtarfile(cls, tar: tarfile.TarFile) -> "_StrictHeader":
        try:
            return super().fromtarfile(tar)
        except tarfile.HeaderError as error:
            if str(error) == "end of file header":
                raise
            raise tarfile.ReadError(error) from error


def _tar_members(archive: Input) -> Iterator[Member]:
    with tarfile.open(fileobj=archive.stream, mode="r|", tarinfo=_StrictHeader) as tar:
        while member := tar.next():
            if member.isfile() and (raw := tar.extractfile(member)):
                yield member.name, raw
            elif not member.isdir():
                log.warning("skipped %s/%s: it is a link, not a file", archive.name, member.name)
    # The checksum of a compressed archive comes after its last member.
    while archive.stream.read(1 << 16):
        pass


class _MeteredFile(io.FileIO):
    meter: Meter

    def readinto(self, buffer: Any) -> int:
        size = super().readinto(buffer) or 0
        self.meter.count_packed(str(self.name), size)
        return size


def _in_place(path: Path, meter: Meter) -> IO[bytes]:
    """A zip is read from its end. One that is a file need not be copied for that."""
    raw = _MeteredFile(path)
    raw.meter = meter
    return io.BufferedReader(raw)


def _zip_members(archive: Input, meter: Meter, on_disk: Path | None) -> Iterator[Member]:
    with _in_place(on_disk, meter) if on_disk else seekable(archive) as file:
        try:
            with zipfile.ZipFile(file) as zipped:
                files = [member for member in zipped.infolist() if not member.filename.endswith("/")]
                packed = on_disk.stat().st_size if on_disk else meter.packed
                Meter(None, packed, meter.expanded).count_expanded(archive.name, sum(one.file_size for one in files))
                if _WORKBOOK_MEMBERS.intersection(zipped.namelist()):
                    file.seek(0)
                    yield None, file
                    return
                for member in sorted(files, key=lambda member: member.filename):
                    with zipped.open(member) as raw:
                        yield member.filename, raw
        except (RuntimeError, ValueError, OSError) as error:
            raise BotkitError(f"{archive.name} cannot be unpacked ({error}). Unpack it yourself") from error


def members(archive: Input, meter: Meter, on_disk: Path | None) -> Iterator[Member]:
    """`on_disk` is the file whose very bytes the archive is, if there is one."""
    return _zip_members(archive, meter, on_disk) if archive.head.startswith(ZIP_MAGIC) else _tar_members(archive)
