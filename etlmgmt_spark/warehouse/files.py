"""Files that a run keeps beside its tables."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path

from etlmgmt_spark.object_store.address import Address, AnyPath, each
from etlmgmt_spark.warehouse import journal

STAGING = "_staging"


def keep_files(location: AnyPath, folder: str, files: Mapping[str, bytes]) -> list[str]:
    """The folder's name ends in a digest of the files, so no run changes those of another."""
    own = sorted((name, hashlib.sha256(content).digest()) for name, content in files.items())
    digest = hashlib.sha256(repr(own).encode()).hexdigest()[:8]
    parts = [_safe(part) for part in f"{folder}-{digest}".split("/")]
    names = ["/".join(("files", *parts, _safe(name))) for name in files]
    paths = [location / name for name in names]
    journal.note(location, [*paths, *(path.parent / _unfinished(path) for path in paths)])
    each(lambda file: write_whole(*file), zip(paths, files.values(), strict=True))
    return names


def write_whole(path: AnyPath, content: bytes) -> None:
    """A reader finds the old content or the new, never a part."""
    if isinstance(path, Address):
        path.write_bytes(content)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(_unfinished(path))
    unfinished.write_bytes(content)
    unfinished.replace(path)


def staging_folders(location: AnyPath) -> list[Path]:
    """In a folder, Spark writes each table's files into a temporary folder of its own."""
    found = (location / STAGING).glob(f"tmp{'?' * 8}") if isinstance(location, Path) else ()
    return [path for path in found if path.is_dir()]


def _unfinished(path: AnyPath) -> str:
    return f".{path.name}.part"


def _safe(name: str) -> str:
    return re.sub(r"[^\w.@-]|^\.", "_", name)
