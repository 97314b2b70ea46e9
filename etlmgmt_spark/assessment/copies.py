"""Blockers are found once for what several folders or repositories hold, as Test and Prod do."""

import re
from collections.abc import Callable, Sequence
from hashlib import blake2b

from msgspec import json, msgpack
from msgspec.structs import replace

from etlmgmt_spark.model.delivery import Delivery

Reasons = dict[str, Sequence[str]]

# A name that every target takes as it is.
_PLAIN = re.compile(r"[A-Za-z]\w{0,39}", re.ASCII)


class Copies:
    def __init__(self) -> None:
        self._known: dict[bytes, tuple[tuple[str, str], Reasons]] = {}

    def reasons(
        self, delivery: Delivery, of_own: Callable[[], Reasons], of_others: Callable[[], Reasons]
    ) -> Reasons:
        """Only the writer of its own tool reads the definitions of a folder."""
        key, place = _key(delivery), (delivery.workflow.repository, delivery.workflow.folder)
        own = self._once(key + _definitions(delivery), place, of_own)
        return own | self._once(key, place, of_others)

    def _once(self, key: bytes, place: tuple[str, str], find: Callable[[], Reasons]) -> Reasons:
        """Those of an earlier copy, unless they name its place."""
        if key not in self._known:
            self._known[key] = place, find()
        first, found = self._known[key]
        said = " ".join(reason for reasons in found.values() for reason in reasons).casefold()
        is_placed = any(a != b and a.casefold() in said for a, b in zip(first, place, strict=True))
        return find() if is_placed else found


def _key(delivery: Delivery) -> bytes:
    """All of it but its place, and the tool's own definitions of that."""
    workflow = delivery.workflow
    names = repository, folder = workflow.repository, workflow.folder
    if not all(map(_PLAIN.fullmatch, names)):
        return blake2b(json.encode(delivery)).digest()
    quoted = re.compile(f'"(?:{repository}|{folder})"'.encode())
    native = tuple(b"" if quoted.search(part) else part for part in workflow.native)
    text = json.encode(replace(delivery, workflow=replace(workflow, native=native)))
    for place in (f'"repository":"{repository}","folder":"{folder}"', f"{repository}/{folder}/"):
        text = text.replace(place.encode(), b"\0")
    return blake2b(text).digest()


def _definitions(delivery: Delivery) -> bytes:
    """What `_key` leaves out, without the names of its place, unless its parts mention them."""
    workflow, schedule = delivery.workflow, delivery.schedule
    parts = msgpack.encode((workflow.steps, schedule and (schedule.overrides, schedule.native)))
    native, mentioned = workflow.native, []
    for mark, name in ((b"\0", workflow.repository.encode()), (b"\1", workflow.folder.encode())):
        native = tuple(part.replace(b'"%b"' % name, mark) for part in native)
        mentioned.append(name if name in parts else b"")
    return blake2b(msgpack.encode((native, mentioned))).digest()
