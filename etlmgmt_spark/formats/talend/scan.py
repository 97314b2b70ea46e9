"""Cutting Talend items into objects.

A job is a workflow and two runners: its `flow` runs the jobs that it calls, and its `launch`
runs the job itself unless another job does.
"""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from lxml import etree

from etlmgmt_spark.formats.importing.file_head import Head
from etlmgmt_spark.formats.importing.objects import WORKFLOW, Found, Key, Need
from etlmgmt_spark.formats.talend.job import PLACE, TOOL
from etlmgmt_spark.formats.talend.scrub import scrub
from etlmgmt_spark.formats.xml_pieces import TAG_REST, Piece
from etlmgmt_spark.formats.xml_tree import Element, parse, tag_end, xml

JOB, JOBLET, PROPERTIES, CONTEXT = "job", "joblet", "properties", "context"
FLOW, LAUNCH = "flow", "launch"
# Exists for a job that another one runs, and so may pass values to.
CALLED = "called"
# The login of a user of the project, by the id with which items name their author.
AUTHOR = "author"
CHECKED = "maxInformationLevel"
MAPPER = b"http://www.talend.org/mapper"

_PROJECT_FILE = "/talend.project"
_XMI_ID = "{http://www.omg.org/XMI}id"
_FOLDERS = re.compile(r"(?:.*/)?([^/]+)/(?:process|joblets|context)(?:/(.*))?", re.DOTALL)
_FILE_NAME = re.compile(r"(.*?)(?:_(\d+\.\d+))?(?:\.\w+)?(?:\.gz)?", re.DOTALL)
_DEFAULT_NAMESPACE = re.compile(rb"""\sxmlns\s*=\s*(?:"[^"]*"|'[^']*')""")
_COMPONENT = re.compile(rb"""<node\s[^>]*?componentName\s*=\s*["']([^"']*)""")
_SIGNED = b"</Signature>"
_JOBLET_NAME = re.compile(rb'<[\w:]*JobletProcess\s(?:[^>]*\s)?name="([^"]+)"')
_TRIGGER = re.compile(rb"""lineStyle\s*=\s*["'][13-7]["']""")


class Place(NamedTuple):
    """Where an item stands. Its project and its name are its identity.

    `home` tells apart projects of one name, and `namesake` the jobs of one name in those.
    """

    project: str
    folder: str
    name: str
    version: str
    home: str = ""
    namesake: str = ""

    def key(self, kind: str, name: str = "") -> Key:
        return Key(TOOL, self.project, "", kind, name or self.name, self.home)

    def exact_key(self, kind: str) -> Key:
        return self.key(kind, f"{self.name}_{self.version}")

    def encoded(self) -> bytes:
        return "\0".join(("\n".join(self[:4]), *self[4:])).rstrip("\0").encode()


def decoded(place: bytes) -> Place:
    stated, *found = place.decode().split("\0")
    return Place(*stated.rsplit("\n", 3), *found)


def project_folder(path: str) -> str | None:
    if path.endswith(_PROJECT_FILE):
        return path.removesuffix(_PROJECT_FILE)
    inside = _FOLDERS.fullmatch(path.rpartition("/")[0])
    return path[: inside.end(1)] if inside else None


def in_its_project(path: str) -> str:
    """From the name of the project's folder on. An item outside any has only its own name."""
    return path[len((project_folder(path) or path).rpartition("/")[0]) :].lstrip("/")


def recognises(head: Head) -> bool:
    if head.root == "XMI":
        return any(sign in head.text for sign in ("TalendProperties", "ContextType", "Joblet"))
    return (
        head.root in ("ProcessType", "JobletProcess", "ContextType")
        and "talend" in head.text.lower()
    )


def scan_item(path: str, pieces: Iterator[Piece]) -> Iterator[Found]:
    for piece in pieces:
        place, root = _place(path), piece.tag.rpartition(b":")[2]
        content = _unsigned(_without_default_namespace(piece.content))
        if root == b"ProcessType":
            yield from _job(place, content, piece.line)
        elif root == b"XMI" and b"TalendProperties" in content:
            yield from _properties(place, parse(content), piece.line)
        else:
            is_joblet = root == b"JobletProcess" or b":JobletProcess" in content
            stated = _JOBLET_NAME.match(content)
            key = place.key(JOBLET if is_joblet else CONTEXT, stated[1].decode() if stated else "")
            content, secrets = scrub(content, key)
            needs = _joblets(place, _COMPONENT.findall(content))
            yield Found(key, "part", content, piece.line, needs, (), place.encoded(), 0, secrets)


def scan_text(_path: str, _text: str) -> Iterator[Found]:
    """Every item that is read is XML."""
    return iter(())


def settings_called(name: str, content: bytes) -> list[str]:
    """The values of a setting, in all components."""
    found = []
    for match in re.finditer(b'name="%s"' % name.encode(), content):
        start = content.rfind(b"<", 0, match.start())
        tag = re.compile(TAG_REST).match(content, start)
        value = re.search(rb'\svalue="([^"]*)"', tag[0] if tag else b"")
        found.append(html.unescape(value[1].decode()) if value else "")
    return found


def _place(path: str) -> Place:
    directory, _, file = path.rpartition("/")
    named, inside = _FILE_NAME.fullmatch(file), _FOLDERS.fullmatch(directory)
    if path.endswith(_PROJECT_FILE):
        inside = _FOLDERS.fullmatch(f"{directory}/process")
    name, version = named.groups("") if named else (file, "")
    project, folder = inside.groups("") if inside else (TOOL, "")
    return Place(project.rstrip("!"), folder, name, version)


def _without_default_namespace(content: bytes) -> bytes:
    """Some versions of the Studio declare one, though no element is meant to be in it."""
    end = tag_end(content)
    tag, found = _DEFAULT_NAMESPACE.subn(b"", content[:end])
    if not found:
        return content
    if b"xmlns:TalendMapper" not in tag:
        tag = re.sub(rb"(?=/?>\Z)", b' xmlns:TalendMapper="%s"' % MAPPER, tag, count=1)
    return tag + content[end:].replace(b'type="MapperData"', b'type="TalendMapper:MapperData"')


def _unsigned(content: bytes) -> bytes:
    """A signature no longer holds once the secrets are gone."""
    end = content.rfind(_SIGNED)
    start = content.rfind(b"<Signature ", 0, end) if end > 0 else -1
    return content[:start] + content[end + len(_SIGNED) :] if start > 0 else content


def _job(place: Place, content: bytes, line: int) -> Iterator[Found]:
    own = place.exact_key(PROPERTIES)
    if stated := settings_called(PLACE, content):
        project, _, rest = stated[0].partition("/")
        place = Place(project, *rest.rpartition("/")[::2], place.version)
    key, where = place.key(WORKFLOW), place.encoded()
    job = (place.exact_key(JOB), place.key(JOB))  # equal versions are one object
    content, secrets = scrub(content, key)
    components = _COMPONENT.findall(content)
    needs, steps = ((own,), *_joblets(place, components)), len(components)
    yield Found(key, "workflow", content, line, needs, job, where, steps, secrets)
    yield Found(place.key(LAUNCH), "spare_runner", place.name.encode(), line, ((key,),))
    names = settings_called("PROCESS", content) if b"tRunJob" in components else []
    jobs = sorted({name for listed in names for name in listed.split(";") if name})
    called = [(place.key(kind, name),) for name in jobs for kind in (WORKFLOW, LAUNCH)]
    yield from (Found(place.key(CALLED, name), "part", b"called", line) for name in jobs)
    if called or _TRIGGER.search(content):
        versions = settings_called("PROCESS:PROCESS_TYPE_VERSION", content) if names else []
        pairs = zip(names, versions, strict=False)
        wanted = "".join(f"{name}\t{version}\n" for name, version in pairs).encode()
        needs = (job, *called, *[(place.key(CALLED),)] * bool(called))
        yield Found(place.key(FLOW), "runner", where + b"\n" + wanted, line, needs)


def _joblets(place: Place, components: list[bytes]) -> tuple[Need, ...]:
    names = sorted(set(components))
    return tuple((place.key(JOBLET, name.decode()),) for name in names if name)


def _properties(place: Place, root: Element, line: int) -> Iterator[Found]:
    key = place.exact_key(PROPERTIES)
    facts, secrets = scrub(_facts(root), key)
    authors = (a.get("href", "").rpartition("#")[2] for a in root.iterfind("{*}Property/author"))
    needs = tuple((place.key(AUTHOR, id_),) for id_ in authors if id_)
    yield Found(key, "part", facts, line, needs, secrets=secrets)
    for user in root.iterchildren("{*}User"):
        if (id_ := user.get(_XMI_ID)) and (login := user.get("login")):
            yield Found(place.key(AUTHOR, id_), "part", login.encode(), line)


def _facts(root: Element) -> bytes:
    """What a `.properties` file says about its item, without its authors and dates."""
    facts = etree.Element("note")
    for element in root:
        for name in ("version", "description", "purpose", "path", "deleted", CHECKED):
            if element.tag.endswith(("}Property", "}ItemState")) and (value := element.get(name)):
                facts.set("text" if name == "purpose" else name, value)
    return xml(facts)
