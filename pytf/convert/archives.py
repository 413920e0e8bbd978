"""Unpacking .zip, .tar and .gz files. Only plain files are written, and only inside one folder."""

import errno
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, cast

from pytf.base import caller
from pytf.base.errors import DataLossError, InvalidArgumentError, ResourceExhaustedError
from pytf.convert import cache

MOST_FILES = 50_000
_PIECE_BYTES = 1 << 22
_DAMAGE = (
    EOFError, KeyError, NotImplementedError, gzip.BadGzipFile, lzma.LZMAError, tarfile.TarError,
    zipfile.BadZipFile, zlib.error,
)  # fmt: skip


def is_archive(head: bytes) -> bool:
    """Whether a file that starts with these bytes is one."""
    compressed = head.startswith((b"PK\3\4", b"\x1f\x8b", b"BZh", b"\xfd7zXZ"))
    return compressed or head[257:262] == b"ustar"


class _Budget:
    """Refuses an archive once it has claimed, or given, too many bytes or files."""

    def __init__(self, archive: Path) -> None:
        self._most_bytes = max(cache.most_bytes(), archive.stat().st_size)
        self._bytes = self._files = 0

    def spend(self, size: int, files: int = 0) -> None:
        caller.checkpoint()
        self._bytes, self._files = self._bytes + size, self._files + files
        if self._bytes > self._most_bytes:
            raise ResourceExhaustedError(
                f"it unpacks to more than {self._most_bytes / 1e9:.3g} GB; unpack it yourself and "
                "open the folder, or raise PYTF_CACHE_GB"
            )
        if self._files > MOST_FILES:
            raise ResourceExhaustedError(
                f"it holds more than {MOST_FILES} files; unpack it yourself and open the model"
            )


def _members(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """Each file's name and contents. The sizes that the archive claims are checked first."""
    claimed = _Budget(archive)
    with archive.open("rb") as file:
        is_zip = file.read(2) == b"PK"
    if is_zip:
        with zipfile.ZipFile(archive) as packed:
            claimed.spend(sum(each.file_size for each in packed.filelist), len(packed.filelist))
            for each in packed.filelist:
                if each.flag_bits & 1:
                    raise InvalidArgumentError("it has a password; unpack it and open the folder")
                if not each.filename.endswith(("/", "\\")):
                    yield each.filename, packed.open(each)
    elif tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            names = set()
            for member in tar:
                claimed.spend(member.size, 1)
                names.add(member.name)
                # A hard link is how tar stores a second copy. A symbolic one may lead anywhere.
                is_file = member.isfile() or (member.islnk() and member.linkname in names)
                if is_file and (contents := tar.extractfile(member)):
                    yield member.name, contents
    else:
        with gzip.open(archive) as single:
            yield archive.name.removesuffix(".gz"), cast(IO[bytes], single)


def unpack(archive: Path, folder: Path) -> None:
    written = _Budget(archive)
    try:
        for name, contents in _members(archive):
            # Some programs for Windows write their own separator.
            parts = PurePosixPath(name.replace("\\", "/").lstrip("/")).parts
            if ".." in parts or any(Path(part).drive for part in parts):
                raise InvalidArgumentError(f"its file {name[:80]!r} would land outside its folder")
            folder.joinpath(*parts).parent.mkdir(parents=True, exist_ok=True)
            with contents, folder.joinpath(*parts).open("wb") as file:
                while piece := contents.read(_PIECE_BYTES):
                    written.spend(len(piece))
                    file.write(piece)
    except (*_DAMAGE, FileExistsError, IsADirectoryError, NotADirectoryError):
        raise DataLossError(
            "it cannot be unpacked: it is damaged, cut short, or compressed in a rare way. If "
            "another program unpacks it, open the folder"
        ) from None
    except OSError as problem:
        if problem.errno != errno.ENAMETOOLONG:
            raise
        raise InvalidArgumentError(f"the name of its file {name[:80]!r} is too long") from None


def unpacked(archive: Path) -> Path:
    """A folder in the cache with the archive's files."""
    entry = cache.Entry("archive", [archive, archive.name])
    return entry.get(lambda folder: unpack(archive, folder / "files")) / "files"
