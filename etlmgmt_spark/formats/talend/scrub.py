"""Where a Talend item holds secrets, and the context variables that take their place."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from etlmgmt_spark.formats.importing.objects import Key
from etlmgmt_spark.formats.secrets import finding, ledger, shapes
from etlmgmt_spark.formats.secrets.finding import Kind, secrets_in
from etlmgmt_spark.formats.secrets.names import Secrecy, secrecy
from etlmgmt_spark.formats.secrets.placeholders import PLACEHOLDER
from etlmgmt_spark.formats.secrets.scrubber import Scrubber, use_of
from etlmgmt_spark.formats.secrets.suspects import Suspects
from etlmgmt_spark.formats.talend.scrub_java import LITERAL, SPELLING, Joined, without
from etlmgmt_spark.formats.xml_tree import Element, has_hidden_parts, parse, xml

SECRET = re.compile(rf"\b{PLACEHOLDER.pattern}\b")

_ENCRYPTED = re.compile(r'"?enc:[\w.]+:[\w+/=-]+')
_COMPUTED = re.compile(r"\(*(?:\([\w.]+\)\s*)?(?:context|globalMap|System|[A-Z]\w+(?=\.\w+\())\.")
_ID = re.compile(r"(?:\w+:)?_[\w-]{22}(?: - .*)?")
_HAS_STRING = re.compile(r'^\s*["(]|[+(?]\s*"')
_COLUMN = re.compile(r"\w+\.[A-Za-z_]\w*")
_SWITCHES = ("CHECK", "CLOSED_LIST", "RADIO", "TABLE", "COLUMN_LIST", "LABEL", "COLOR")
_FORMULAS = ("expression", "expressionFilter", "defaultValue")
_NOTES = ("comment", "text", "description", "purpose", "prompt")
_KINDS: tuple[tuple[re.Pattern[str], Kind], ...] = (
    (re.compile(r"COMMENT|HINT|LABEL|SUBJOB_TITLE|DESCRIPTION"), "prose"),
    (re.compile(r"CODE\w*|IMPORT"), "script"),
    (re.compile(r"CONDITION|ADVANCED_COND"), "java"),
    (re.compile(r"QUERY|SQL\w*|\w*_SQL|WHERE\w*|QUERY_CONDITION\w*"), "code"),
    (re.compile(r"\w*(?:COMMAND|ARGUMENTS|MESSAGE|BODY|SUBJECT|SCRIPT)\w*"), "command"),
)
_OF_A_REQUEST = re.compile(r"HEADERS|COOKIES?|(?:QUERY|POST|FORM)_?PARAM", re.I)
# Components whose Java works on no rows.
_SCRIPTS = ("tJava", "tGroovy")
_SUSPECTS = Suspects(
    r"""context\.|>\s*[^<\s]|\s(?:text|comment|description|purpose)=(?:"[^"]|'[^'])""",
    r"""name=["'](?:COMMENT|HINT|LABEL|SUBJOB_TITLE|DESCRIPTION|CODE\w*|[\w.]*PARAM\w*"""
    r"""|\w*(?:COMMAND|ARGUMENTS|MESSAGE|BODY|SUBJECT|SCRIPT)\w*)["']""",
)
_find_sign = finding.searcher(finding.SIGN, r"context\.")


def scrub(content: bytes, key: Key) -> tuple[bytes, int]:
    """The item without its secrets, and their number. One that has none keeps its bytes."""
    root = parse(content)
    if has_hidden_parts(content):
        content = xml(root)  # without comments, and with CDATA as plain text
    item = _Item(Scrubber(SPELLING, "/".join(key[:5]), content))
    suspects = _SUSPECTS.among(root, content)
    for element in dict.fromkeys(e.getparent() if e.tag == "elementValue" else e for e in suspects):
        if element is not None:
            item.clean(element)
    item.clean_variables(root)
    return xml(root) if item.scrubber.count else content, item.scrubber.count


@lru_cache(maxsize=4096)
def _kind(name: str) -> Kind:
    return next((kind for pattern, kind in _KINDS if pattern.fullmatch(name.upper())), "setting")


@lru_cache(maxsize=4096)
def _has_sign(text: str) -> bool:
    return _find_sign(text.encode()) is not None


@lru_cache(maxsize=16384)
def _may_matter(field: str, name: str, value: str) -> bool:
    if field not in _SWITCHES and (field == "PASSWORD" or secrecy(name)):
        return True
    if _ID.fullmatch(value) or (name == "LABEL" and value.isidentifier()):
        return False
    return _has_sign(value) or (field not in _SWITCHES and _kind(name) != "setting")


class _Item:
    def __init__(self, scrubber: Scrubber) -> None:
        self.scrubber = scrubber
        self._passed: list[tuple[Element, str]] = []

    def clean(self, element: Element) -> None:
        tag = element.tag
        if tag == "elementParameter":
            self._setting(element)
        elif tag == "contextParameter":
            if comment := element.get("comment"):
                element.set("comment", self.scrubber.text(comment, "prose"))
        else:
            for attribute, value in element.items():
                if len(value) > 5 and not str(attribute).startswith("{"):
                    self._attribute(element, str(attribute), str(value))
        if element.text:
            element.text = self.scrubber.text(element.text, "prose")

    def clean_variables(self, root: Element) -> None:
        """Last, when their users are known."""
        for variable in root.iter("contextParameter"):
            name = variable.get("name", "")
            for attribute in ("value", "rawValue"):
                value = variable.get(attribute, "")
                if value in ("", '""', "null"):
                    continue
                if variable.get("type") == "id_Password" or _ENCRYPTED.match(value):
                    self.scrubber.count += 1
                    variable.set(attribute, "")
                elif (clean := self.scrubber.parameter(name, value)) != value:
                    variable.set(attribute, clean)
        for cell, name in self._passed:
            java = cell.get("value", "")
            if not LITERAL.fullmatch(java.strip()):
                ledger.record_parts(SPELLING.tool, name, SPELLING.names_in(java))
                cell.set("value", self._named(name, java, None))
            elif SECRET.search(clean := self.scrubber.parameter(name, java)):
                whole = SECRET.fullmatch(clean.strip('"'))
                joined = SECRET.sub(r'" + context.\g<0> + "', clean)
                cell.set("value", f"context.{whole[0]}" if whole else joined)

    def _attribute(self, element: Element, attribute: str, value: str) -> None:
        if attribute in _FORMULAS:
            clean = self._named(element.get("name", ""), value, "needed")
        elif attribute in _NOTES:
            clean = self.scrubber.text(value, "prose")
        elif (value.isidentifier() or _ID.fullmatch(value)) and not secrecy(attribute):
            return
        else:
            clean = self._value(attribute, value, "needed")
        if clean != value:
            element.set(attribute, clean)

    def _setting(self, setting: Element) -> None:
        field, name = setting.get("field", ""), setting.get("name", "")
        if len(setting):
            self._table(setting, name)
        for attribute in ("value", "rawValue"):
            value = setting.get(attribute, "")
            if len(value) < 3 or not _may_matter(field, name, value):
                continue
            if field == "PASSWORD" or name == "PASS":
                clean = self._password(value, None)  # that of a login decides no row
            elif name == "PROPERTIES" and value.startswith("{"):
                clean = self._json(value)
            elif field in _SWITCHES:
                clean = self._java(value, "setting", "needed")
            else:
                owner = next(setting.iterancestors(), setting).get("componentName")
                is_formula = _kind(name) == "script" and owner not in _SCRIPTS
                clean = self._value(name, value, "needed" if is_formula else use_of(_kind(name)))
            if clean != value:
                setting.set(attribute, clean)

    def _table(self, table: Element, name: str) -> None:
        cells = [cell for cell in table if cell.get("value")]
        if _kind(name) == "command":
            self._arguments(cells)
            return
        label = ""
        for cell in cells:
            column, value = cell.get("elementRef", ""), cell.get("value", "")
            is_value = "VALUE" in column.upper()
            if is_value and _OF_A_REQUEST.search(name):
                clean = self._request_value(value)
            elif column == "PARAM_VALUE_COLUMN":
                self._passed.append((cell, label))
                continue
            elif secrecy(column):
                clean = self._value(column, value, "needed")
            elif is_value and name == "PARAMS":
                clean = self._variable(label, value)
            elif is_value and name == "SET_PREPAREDSTATEMENT_PARAMETERS":
                is_secret = shapes.is_random(value.strip('"'))
                clean = self._password(value) if is_secret else self._named("", value, "needed")
            else:
                clean = self._named(label if is_value else "", value, "needed")
            if clean != value:
                cell.set("value", clean)
            is_label = column.upper().endswith(("NAME", "KEY", "COLUMN", "PROPERTY"))
            label = value.strip('"') if is_label else "" if is_value else label

    def _arguments(self, cells: Sequence[Element]) -> None:
        words = [Joined(cell.get("value", "")) for cell in cells]
        found = finding.secrets_in_arguments([word.text for word in words])
        for cell, word, spans in zip(cells, words, found, strict=True):
            java = cell.get("value", "")
            cell.set("value", without(java, word.in_java(spans), self.scrubber, "mentioned"))

    def _variable(self, name: str, java: str) -> str:
        """Of the environment of a command."""
        if secrets_in(f"{name}={Joined(java).text}", "command"):
            return self._password(java)
        return self._java(java, "command", "mentioned")

    def _value(self, name: str, java: str, use: ledger.Use | None) -> str:
        """Of a setting."""
        if _ENCRYPTED.match(java):
            return self._password(java)
        if secrecy(name):
            is_sure = secrecy(name) is Secrecy.SURE
            if is_sure or shapes.is_secret_setting(name, java.strip('"')):
                return self._password(java)
        return self._java(java, _kind(name), use)

    def _named(self, name: str, java: str, use: ledger.Use | None) -> str:
        """The formula that gives a column or a variable of this name its value."""
        is_literal = LITERAL.fullmatch(java.strip())
        if is_literal and shapes.is_secret_literal(name, java.strip()[1:-1]):
            return self._password(java)
        if len(java) < 16 and java.isidentifier():
            return java
        if secrecy(name) is Secrecy.SURE and SPELLING.reference.fullmatch(java.strip()):
            use = "mentioned"
        return self._java(java, "java", use)

    def _password(self, java: str, use: ledger.Use | None = "mentioned") -> str:
        """A literal, what encryption made of one, or Java that fetches it."""
        bare = java.strip()
        if _COMPUTED.match(bare) or _COLUMN.fullmatch(bare) or re.search(r'"\s*\+|\+\s*"', bare):
            return self._request_value(java, use)
        if shapes.is_no_value(bare.strip('"')):
            return java
        return f"context.{self.scrubber.stand_in(bare)}"

    def _request_value(self, java: str, use: ledger.Use | None = "mentioned") -> str:
        if '"' not in java and "." not in java:
            return self.scrubber.request_value(java)
        joined = Joined(java)
        spans = joined.in_java(finding.header_value(joined.text))
        return without(java, spans, self.scrubber, use)

    def _java(self, java: str, kind: Kind, use: ledger.Use | None) -> str:
        if kind in ("code", "java", "setting") and not _has_sign(java):
            return java
        if kind in ("java", "script"):
            return without(java, secrets_in(java, kind), self.scrubber, use)
        if kind == "prose" or not _HAS_STRING.search(java):  # such as rows, or options of the JVM
            return self.scrubber.text(java, kind)
        joined = Joined(java)
        return without(java, joined.in_java(secrets_in(joined.text, kind)), self.scrubber, use)

    def _json(self, text: str) -> str:
        def clean(found: dict[str, Any]) -> dict[str, Any]:
            for key in ("storedValue", "storedDefaultValue"):
                if isinstance(value := found.get(key), str) and value:
                    found[key] = self._value(str(found.get("name")), value, "needed")
            return found

        before = self.scrubber.count
        try:
            document = json.loads(text, object_hook=clean)
        except ValueError:
            return self._password(text)
        changed = self.scrubber.count > before
        return json.dumps(document, separators=(",", ":")) if changed else text
