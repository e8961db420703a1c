"""Finds the files in folders and archives. Members are read as streams, and never written under their own names."""

import logging
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from botkit.errors import BotkitError
from botkit.sources.catalogue import dataset_in
from botkit.streams import limits
from botkit.streams.inputs import DAMAGE, STDIN, Input, Meter, PathLike, damaged, decompressed, open_input, seekable

log = logging.getLogger(__name__)

_EXTENSIONS = re.compile(r"(\.(gz|zst|bz2|xz|tar|tgz|zip|csv|tsv|txt|json|jsonl|ndjson|xml|xlsx?|ods|parquet))+$", re.I)
# A file with such a name says what it holds, and its folder says which dataset it is.
_GENERIC_NAME = re.compile(
    r"(accounts?|users?|profiles?|posts?|tweets?(_\d+)?|edges?|labels?|split|nodes?|train|dev|val|test|support|truth"
    r"|list|hashtag|friends|followers)"
)
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "content.xml"}


class Entry(NamedTuple):
    input: Input
    path: tuple[str, ...]
    dataset: str
    # Named by the user, not merely found in a folder or an archive.
    named: bool


def stem(name: str) -> str:
    return _EXTENSIONS.sub("", name) or name


def _is_clutter(parts: tuple[str, ...]) -> bool:
    return any(part.startswith((".", "~$")) or part == "__MACOSX" for part in parts if part != "..")


def files_under(path: PathLike) -> list[Path]:
    """A file itself, or those in a folder, at any depth and through links, in a fixed order."""
    files, folders, visited = [], [Path(path)], set()
    while folders:
        current = folders.pop()
        if not current.is_dir():
            files.append(current)
        elif current.resolve() not in visited:
            visited.add(current.resolve())
            folders += sorted((child for child in current.iterdir() if not _is_clutter((child.name,))), reverse=True)
    return files


def walk(path: PathLike, on_read: Callable[[int], None] | None = None) -> Iterator[Entry]:
    """Every file at `path`, each open until the next is asked for."""
    top = Path(path)
    folder = top.resolve().name if top.is_dir() else None
    for file in files_under(top):
        name = STDIN if str(file) == "-" else stem(file.name)
        parent = file.absolute().parent.resolve().name
        generic = _GENERIC_NAME.fullmatch(name.lower())
        # A file may sit in a folder named after a dataset without being part of it.
        parts = (folder, *file.relative_to(top).parts) if folder else (parent, name) if generic else (name,)
        meter = Meter(on_read)
        with open_input(file, meter) as opened:
            if folder and _is_archive(opened) and not generic and not dataset_in([stem(folder).lower()]):
                dataset = name
            else:
                dataset = folder or (parent if generic and parent else name)
            path_parts = tuple(stem(part).lower() for part in parts)
            yield from _unpack(Entry(opened, path_parts, dataset, named=not folder), meter, depth=0)


def _is_archive(opened: Input) -> bool:
    try:
        # Old tar files have no magic number, only their header's checksum.
        return bool(tarfile.TarInfo.frombuf(opened.head[: tarfile.BLOCKSIZE], "utf-8", "replace"))
    except tarfile.HeaderError:
        return opened.head.startswith(b"PK\x03\x04")


def _unpack(entry: Entry, meter: Meter, depth: int) -> Iterator[Entry]:
    archive = entry.input
    if not _is_archive(archive):
        yield entry
        return
    if depth == limits.ARCHIVE_DEPTH:
        raise BotkitError(f"{archive.name}: archives are nested deeper than the limit of {limits.ARCHIVE_DEPTH}")
    members = _zip_members if archive.head.startswith(b"PK\x03\x04") else _tar_members
    try:
        for name, raw in members(archive, meter):
            if name is None:
                yield entry._replace(input=Input(archive.name, raw, lambda *_: None))
            elif not _is_clutter(parts := PurePosixPath(name.replace("\\", "/")).parts):
                opened = decompressed(Input(f"{archive.name}/{name}", raw, meter.count_expanded), meter)
                path = (*entry.path, *(stem(part).lower() for part in parts))
                yield from _unpack(Entry(opened, path, entry.dataset, named=False), meter, depth + 1)
    except DAMAGE as error:
        raise damaged(archive.name, error) from error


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


def _tar_members(archive: Input, meter: Meter) -> Iterator[tuple[str | None, IO[bytes]]]:
    with tarfile.open(fileobj=archive.stream, mode="r|", tarinfo=_StrictHeader) as tar:
        while member := tar.next():
            if member.isfile() and (raw := tar.extractfile(member)):
                yield member.name, raw
            elif not member.isdir():
                log.warning("skipped %s/%s: it is a link, not a file", archive.name, member.name)
    # The checksum of a compressed archive comes after its last member.
    while archive.stream.read(1 << 16):
        pass


def _zip_members(archive: Input, meter: Meter) -> Iterator[tuple[str | None, IO[bytes]]]:
    """Each member with its name; or, for a spreadsheet, which is a zip too, the whole file with none."""
    with seekable(archive) as copy:
        try:
            with zipfile.ZipFile(copy) as zipped:
                members = [member for member in zipped.infolist() if not member.is_dir()]
                declared = sum(member.file_size for member in members)
                Meter(None, meter.packed, meter.expanded).count_expanded(archive.name, declared)
                if _WORKBOOK_MEMBERS.intersection(zipped.namelist()):
                    copy.seek(0)
                    yield None, copy
                    return
                for member in sorted(members, key=lambda member: member.filename):
                    with zipped.open(member) as raw:
                        yield member.filename, raw
        except (RuntimeError, ValueError, OSError) as error:
            raise BotkitError(f"{archive.name} cannot be unpacked ({error}). Unpack it yourself") from error
