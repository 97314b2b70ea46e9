"""Talend, as the import sees it."""

import hashlib
import re

from etlmgmt_spark.formats.importing.importer import Importer
from etlmgmt_spark.formats.importing.objects import RawObject
from etlmgmt_spark.formats.talend import scan
from etlmgmt_spark.formats.talend.builder import Builder
from etlmgmt_spark.formats.talend.job import TOOL
from etlmgmt_spark.formats.talend.projects import PROJECTS

_PLACE = re.compile(rb'posX="-?\d+" posY="-?\d+"')
_MARK = re.compile(rb' %s="\w+"' % scan.CHECKED.encode())
_LATEST = 1 << 40


def _digest(raw: RawObject) -> bytes:
    """Line ends, places on the canvas, error marks, authors and having a caller do not count."""
    if raw.key.kind in (scan.CALLED, scan.AUTHOR):
        return b""
    content = raw.content.replace(b"\r", b"")
    return hashlib.sha256(_PLACE.sub(b"", _MARK.sub(b"", content))).digest()


def _misfit(runner: RawObject, job: RawObject) -> int:
    """A tRunJob names a version, or else runs the latest."""
    version = scan.decoded(job.enclosure).version
    if f"\n{job.key.name}\t{version}\n".encode() in runner.content:
        return 0
    major, _, minor = version.partition(".")
    return _LATEST - (int(major or 0) << 20) - int(minor or 0)


def _as_export(raw: RawObject) -> bytes:
    if raw.key.kind != scan.PROPERTIES:
        return raw.content
    facts = raw.content.replace(b"<note", b"<p:Property", 1).replace(b' text="', b' purpose="')
    return b'<XMI xmlns:p="TalendProperties">%s</XMI>' % facts


IMPORTER = Importer(
    TOOL,
    scan.recognises,
    Builder,
    scan.scan_item,
    scan.scan_text,
    digest=_digest,
    misfit=_misfit,
    projects=PROJECTS,
    export_name=r"/(?:process|joblets)/.*\.item$",  # other items hold Java, SQL or nothing
    as_export=_as_export,
)
