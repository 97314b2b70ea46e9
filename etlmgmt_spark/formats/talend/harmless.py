"""The settings that cannot change a row. Any other is modelled, or is kept in its step.

An owner is the name of a component, `JOB` or `LINK`.
"""

import re
from functools import lru_cache
from typing import NamedTuple

JOB, LINK = "job", "link"
COUNTING = ("TSTATCATCHER_STATS", "MONITOR_CONNECTION", "USEROWLABEL", "METTERLABEL", "ABSOLUTE")

_ANY, _DATABASE = ".*", r"t\w+(?:Input|Output|Connection|OutputBulkExec)|tELT\w*Map"


class Harmless(NamedTuple):
    owners: str
    names: str
    reason: str


HARMLESS = (
    Harmless(_ANY, r"UNIQUE_NAME|ETLMGMT_\w+", "a name, or a record of what was deployed"),
    Harmless(
        _ANY,
        "LABEL|HINT|COMMENT|INFORMATION|CONNECTION_FORMAT|FAMILY|PREVIEW|LINK_STYLE|NOTE"
        "|SCREEN_OFFSET_[XY]",
        "only shown in the Studio",
    ),
    Harmless(
        _ANY,
        "START|END_OF_FLOW|SUBTREE_START|UPDATE_COMPONENTS",
        "the Studio derives it from the links",
    ),
    Harmless(
        _ANY,
        r"\w+:(?:REPOSITORY_)?(?:PROPERTY|SCHEMA|QUERYSTORE|ENCODING)_TYPE|QUERYSTORE|GUESS_SCHEMA"
        r"|PROPERTY_TYPE\w*|\w+_PROJECT_?SETTINGS?|REPOSITORY_CONNECTION_ID|HEADERFOOTER_\w+"
        r"|json\.\w+\.schema|json\.referencedComponent\.reference\w+",
        "where the Studio took a value from; the job holds the value too",
    ),
    Harmless(
        _ANY,
        "JAVA_LIBRARY_PATH|SCHEMA_OPT_NUM",
        "a folder of the Studio, or how long methods are split",
    ),
    Harmless(
        _ANY,
        "|".join(COUNTING),
        "measures rows and seconds; it counts in a job that catches them",
    ),
    Harmless(
        LINK, r"TRACES_CONNECTION_\w+|CONNECTIONS|THRESHLODS", "the Studio's debugger and meters"
    ),
    Harmless(
        "tMap|tSortRow|tUniqRow",
        r"TEMP(?:ORARY_DATA)?_DIRECTORY|TEMPFILE|CREATEDIR|(?:ROWS_)?BUFFER_SIZE"
        "|EXTERNAL_SORT_BUFFERSIZE",
        "where rows wait on disk, and how many at a time",
    ),
    Harmless("tMap", "LKUP_PARALLELIZE", "lookups load side by side, all before the first row"),
    Harmless("tHash(?:In|Out)put", "BASE_FILE_PATH|MEMORY_HEAP_MAX_SIZE", "where its rows wait"),
    Harmless("tSortRow|tAggregateRow", "DESTINATION", "joins the two halves of its generated code"),
    Harmless(
        _DATABASE,
        r"USE_CURSOR|CURSOR_SIZE|(?:USE_)?FETCH_SIZE|ENABLE_STREAM",
        "how many rows the driver fetches at a time",
    ),
    Harmless(_DATABASE, "ENABLE_DEBUG_MODE", "keeps the text of each statement for a log"),
    Harmless(_DATABASE, "DRIVER_JAR", "the file that holds the driver; its class counts"),
    Harmless(
        JOB,
        r"LOG4J_\w+|PRINT_OPERATIONS|DISABLE_(?:WARNINGS|INFO)",
        "how much the run says about itself",
    ),
    Harmless(JOB, "PARALLELIZE_UNIT_SIZE", "a buffer's size"),
    Harmless(JOB, r"OOZIE_\w+|JOBID_FOR_OOZIE|HADOOP_APP_PATH", "where the Studio uploads it"),
)

# Harmless only in a component that is understood, as others use these names in their own way.
WHERE_UNDERSTOOD = (
    Harmless(_DATABASE, "PASS", "the user says who connects, and no password is stored"),
    Harmless(_DATABASE, "TYPE", "repeats the vendor in the component's name"),
    Harmless(r"t\w+Input", "TABLE", "the Studio guesses a query from it; only the query is sent"),
    Harmless(r"t\w+(?:Commit|Rollback)", "CLOSE", "ends a connection whose work is done"),
    Harmless(
        "tHashOutput",
        "APPEND|HASH_KEY_FROM_INPUT_CONNECTOR",
        "a hash that is a link is filled once, and keeps all rows",
    ),
    Harmless(r"tELT\w*Map", "MAPPING|USE_ALIAS_IN_OUTPUT_TABLE", "its columns go by their places"),
    Harmless("tUniqRow", "ONLY_ONCE_EACH_DUPLICATED_KEY", "nothing takes its duplicates"),
)

# Attributes of components, of their columns and of the tables of a tMap, for the Studio's editors.
ONLY_SHOWN = frozenset(
    (
        *("posX", "posY", "sizeX", "sizeY", "offsetLabelX", "offsetLabelY", "screenshot"),
        *("componentVersion", "comment", "usefulColumn", "originalLength", "id"),
        *("sizeState", "minimized", "shellMaximized", "activateCondensedTool", "activateGlobalMap"),
        *("activateColumnNameFilter", "columnNameFilter"),
    )
)


class Switch(NamedTuple):
    """The settings count only while one of `switches` is on, or with `is_on` false, is off."""

    owners: str
    names: str
    switches: tuple[str, ...]
    is_on: bool = True


_LOGGING = ("ON_STATCATCHER_FLAG", "ON_LOGCATCHER_FLAG", "ON_METERCATCHER_FLAG")
_LOG_FILES = r"FILE_PATH|FILENAME_(?:STATS|LOGS|METTER)|ENCODING"
_LOG_TABLES = (
    r"DB_TYPE|DB_VERSION|URL|DRIVER_(?:JAR|CLASS)|HOST|PORT|DATASOURCE|DBNAME|LOCAL_SERVICE_NAME"
    r"|PROPERTIES|SCHEMA_DB|USER|PASS|DBFILE|TABLE_(?:STATS|LOGS|METER)"
)
LOGS = rf"ON_\w+_FLAG|CATCH_\w+|{_LOG_FILES}|{_LOG_TABLES}"
LOADING = (
    r"\w+_IMPLICIT_CONTEXT|IMPLICIT_TCONTEXTLOAD_FILE|FIELDSEPARATOR|OVERRIDE_ENCODING_\w+"
    "|LOAD_NEW_VARIABLE|NOT_LOAD_OLD_VARIABLE|DISABLE_ERROR"
)

SWITCHES = (
    Switch(
        _DATABASE,
        r"HOST|PORT|DBNAME|SID|LOCAL_SERVICE_NAME|CONNECTION_TYPE|(?:RAC_|JDBC_)?URL|DRIVER_CLASS"
        "|SCHEMA_DB|DB_SCHEMA|TABLESCHEMA|USER|PROPERTIES|DB_VERSION|DRIVER|COMMIT_EVERY"
        "|ENCODING"
        "|(?:SPECIFY_)?DATASOURCE_ALIAS",
        ("USE_EXISTING_CONNECTION",),
        is_on=False,
    ),
    Switch(_DATABASE, "CONNECTION", ("USE_EXISTING_CONNECTION",)),
    Switch(_DATABASE, "DATASOURCE_ALIAS", ("SPECIFY_DATASOURCE_ALIAS",)),
    Switch(_DATABASE, "SHARED_CONNECTION_NAME", ("USE_SHARED_CONNECTION",)),
    Switch(_DATABASE, r"FIELD_OPTIONS|json\.fieldOptions\.\w+", ("USE_FIELD_OPTIONS",)),
    Switch(_DATABASE, "HINT_OPTIONS", ("USE_HINT_OPTIONS",)),
    Switch(_DATABASE, "DUPLICATED_KEYS", ("ON_DUPLICATE_KEY_UPDATE",)),
    Switch(_DATABASE, "CONVERT_XMLTYPE", ("IS_CONVERT_XMLTYPE",)),
    Switch(_DATABASE, "IDENTITY_FIELD|START_VALUE|STEP", ("SPECIFY_IDENTITY_FIELD",)),
    Switch(_DATABASE, "QUERY_TIMEOUT_IN_SECONDS", ("SET_QUERY_TIMEOUT",)),
    Switch(_DATABASE, "TRIM_COLUMN", ("TRIM_ALL_COLUMN",), is_on=False),
    Switch(r"t\w+Input", "MAPPING", ("ENABLE_MAPPING",)),
    Switch("tFileInput.*", "TRIMSELECT", ("TRIMALL",), is_on=False),
    Switch("tHash.*", "LIST", ("LINK_WITH",)),
    Switch("tFilterRow", "ADVANCED_COND", ("USE_ADVANCED",)),
    Switch("tFixedFlowInput", "INTABLE", ("USE_INTABLE",)),
    Switch("tFixedFlowInput", "VALUES|USE_SINGLEMODE", ("USE_INTABLE",), is_on=False),
    Switch("tFixedFlowInput", "INLINECONTENT|(?:ROW|FIELD)SEPARATOR", ("USE_INLINECONTENT",)),
    Switch("tJoin", "LOOKUP_COLS", ("USE_LOOKUP_COLS",)),
    Switch(LINK, "NUMBER_PARALLEL", ("ENABLE_PARALLEL",)),
    Switch(JOB, "JOB_RUN_VM_ARGUMENTS", ("JOB_RUN_VM_ARGUMENTS_OPTION",)),
    Switch(JOB, "HEADER_(?:LIBRARY|CODE|IMPORT)", ("HEADER_ENABLED",)),
    Switch(JOB, "FOOTER_(?:LIBRARY|CODE|IMPORT)", ("FOOTER_ENABLED",)),
    Switch(JOB, LOADING, ("IMPLICIT_TCONTEXTLOAD",)),
    Switch(JOB, r"(?!FROM_)\w+_IMPLICIT_CONTEXT", ("FROM_DATABASE_FLAG_IMPLICIT_CONTEXT",)),
    Switch(JOB, "OVERRIDE_ENCODING_IN_EXTRA", ("OVERRIDE_ENCODING_FLAG",)),
    Switch(JOB, rf"(?!ON_\w+CATCHER)(?:{LOGS})", _LOGGING),
    Switch(JOB, _LOG_FILES, ("ON_FILES_FLAG",)),
    Switch(JOB, _LOG_TABLES, ("ON_DATABASE_FLAG",)),
)


@lru_cache(maxsize=1 << 14)
def is_harmless(owner: str, name: str, is_understood: bool = False) -> bool:
    return _harmless_names(owner, is_understood).fullmatch(name) is not None


@lru_cache(maxsize=1 << 10)
def _harmless_names(owner: str, is_understood: bool) -> re.Pattern[str]:
    rules = (*HARMLESS, *WHERE_UNDERSTOOD) if is_understood else HARMLESS
    return re.compile("|".join(rule.names for rule in rules if re.fullmatch(rule.owners, owner)))


@lru_cache(maxsize=1 << 14)
def switches_of(owner: str, name: str) -> tuple[Switch, ...]:
    return tuple(rule for rule in _switches_in(owner) if re.fullmatch(rule.names, name))


@lru_cache(maxsize=1 << 10)
def _switches_in(owner: str) -> list[Switch]:
    return [rule for rule in SWITCHES if re.fullmatch(rule.owners, owner)]
