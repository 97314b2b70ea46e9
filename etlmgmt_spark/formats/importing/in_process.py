"""What the pipeline's import stages do, in this process and in memory."""

import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from etlmgmt_spark.errors import EtlmgmtError
from etlmgmt_spark.formats.importing.batches import batches
from etlmgmt_spark.formats.importing.building import Built, build
from etlmgmt_spark.formats.importing.importer import Importer
from etlmgmt_spark.formats.importing.input_files import File
from etlmgmt_spark.formats.importing.linking import Linker, placed, sites_of
from etlmgmt_spark.formats.importing.objects import RawObject
from etlmgmt_spark.formats.importing.reports import UNREADABLE, Gap, Report, by_file, with_notes
from etlmgmt_spark.formats.importing.scanning import Scanner
from etlmgmt_spark.formats.options import MB, ImportOptions
from etlmgmt_spark.formats.secrets.ledger import misjudged, needed_by
from etlmgmt_spark.gc_tuning import few_collections
from etlmgmt_spark.model.repository import MemoryRepository
from etlmgmt_spark.model.schedule import ControlFlow
from etlmgmt_spark.model.workflow import Workflow


@dataclass(frozen=True)
class Imported:
    reports: list[Report]
    objects: list[RawObject]
    built: list[Built]
    gaps: list[Gap]

    @property
    def repository(self) -> MemoryRepository:
        models = sorted((b.model for b in self.built if b.model), key=lambda model: model.id)
        return MemoryRepository(
            (model for model in models if isinstance(model, Workflow)),
            sorted((s for b in self.built for s in b.schedules), key=lambda schedule: schedule.id),
            (model for model in models if isinstance(model, ControlFlow)),
            sorted((one for b in self.built for one in b.work), key=lambda one: one.id),
        )


@few_collections()
def import_files(
    files: Iterable[File], importers: Mapping[str, Importer], options: ImportOptions
) -> Imported:
    scanner = Scanner(importers, options)
    parts = [part for file in files for part in scanner.divide(file)]
    first = [list(scanner.scan(part)) for part in parts]
    said = [item for items in first for item in items if isinstance(item, Report)]
    informed = Scanner(importers, options, needed_by(said))
    again = misjudged(said, informed.needed)
    scanned = [
        item
        for part, items in zip(parts, first, strict=True)
        for item in (informed.scan(part) if part.file.path in again else items)
    ]
    reports = by_file(item for item in scanned if isinstance(item, Report))
    failed = {report.path for report in reports if report.status == "failed"}
    objects = [o for o in scanned if isinstance(o, RawObject) and o.path not in failed]
    linked = placed(objects, sites_of(objects, reports, importers), importers)
    packed = batches(Linker(linked, importers), int(options.batch_mb * MB))
    results = [result for batch in packed for result in build(batch, importers, options)]
    notes = [result for result in results if not isinstance(result, Built)]
    gaps = [note for note in notes if isinstance(note, Gap)]
    built = [result for result in results if isinstance(result, Built)]
    return Imported(with_notes(reports, notes), objects, built, gaps)


def read_contents(
    contents: Mapping[str, bytes], importer: Importer, top: str = ""
) -> MemoryRepository:
    """One tool's files, by their paths from the folder `top`. Raises if anything is left out."""
    files = [
        File(posixpath.join(top, path), size=len(content), content=content, given=top)
        for path, content in contents.items()
    ]
    imported = import_files(files, {importer.tool: importer}, ImportOptions())
    faults = [r.message for r in imported.reports if r.status in ("failed", "skipped")]
    if faults := faults + [gap.message for gap in imported.gaps if gap.code == UNREADABLE]:
        raise EtlmgmtError("; ".join(faults))
    return imported.repository
