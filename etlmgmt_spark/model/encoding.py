"""Models as they are stored: MessagePack, compressed with Zstandard.

Most of a model is the tool's own XML. Compressed, an eighth of it passes through Spark's JVM.
"""

from collections.abc import Callable
from typing import TypeVar

import zstandard
from msgspec.msgpack import Decoder

from etlmgmt_spark.model.schedule import ControlFlow, Schedule
from etlmgmt_spark.model.work import Work
from etlmgmt_spark.model.workflow import Workflow

_Model = TypeVar("_Model")


def compressed(encoded: bytes) -> bytes:
    return zstandard.compress(encoded, 1)


def uncompressed(stored: bytes) -> bytes:
    """Format 1 has bare MessagePack, of which no model begins as a frame does."""
    return zstandard.decompress(stored) if stored.startswith(zstandard.FRAME_HEADER) else stored


def _reading(decoder: Decoder[_Model]) -> Callable[[bytes], _Model]:
    return lambda stored: decoder.decode(uncompressed(stored))


decode_workflow = _reading(Decoder(Workflow))
decode_schedules = _reading(Decoder(tuple[Schedule, ...]))
decode_control_flow = _reading(Decoder(ControlFlow))
decode_work = _reading(Decoder(Work))
