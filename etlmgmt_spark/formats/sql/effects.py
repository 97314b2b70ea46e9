"""What a parsed statement may do beyond the tables that it names."""

import re

from sqlglot import exp

# Built in, though sqlglot does not know them in every dialect.
_BUILT_IN = re.compile(
    r"NOW|SYSDATE|CUR(?:DATE|TIME)|(?:SYS|GET)(?:UTC)?DATE(?:TIME)?|(?:FROM_)?UNIX_?TIME(?:STAMP)?"
    r"|AGE|(?:DATE|TIME|TIMESTAMP)_?(?:ADD|SUB|DIFF|PART|NAME|FORMAT|TRUNC)|(?:ADD|SUB)(?:DATE|TIME)"
    r"|MAKE_?(?:DATE|TIME|TIMESTAMP|INTERVAL)|STR_TO_DATE|STRFTIME|JULIANDAY|DATETIME|EOMONTH"
    r"|(?:WEEK|YEAR|MONTH|DAY)(?:DAY|WEEK|NAME)|NUMTO(?:DS|YM)INTERVAL|FROM_TZ|NEW_TIME|TRUNC(?:ATE)?"
    r"|TO_(?:N?CHAR|DATE|NUMBER|TIMESTAMP(?:_TZ)?|N?CLOB|(?:SINGLE|MULTI)_BYTE|DAYS|HEX)"
    r"|IS(?:NULL|DATE|NUMERIC)|LNNVL|NANVL|(?:ZEROIFNULL|NULLIFZERO)|MOD|BITAND|REMAINDER"
    r"|(?:SUBSTR|INSTR|LENGTH)[BC]|LEN|DATALENGTH|OCTET_LENGTH|(?:CHAR|PAT)INDEX|STR|MID|BTRIM"
    r"|REPLICATE|QUOTENAME|FIND_IN_SET|FIELD|O(?:REPLACE|TRANSLATE)|RAWTOHEX|HEXTORAW|NLSSORT"
    r"|(?:ORA|STANDARD)_HASH|HASHBYTES|(?:BINARY_)?CHECKSUM|CRC32|RATIO_TO_REPORT|WM_CONCAT"
    r"|(?:REGEXP|JSONB?|ARRAY|NLS)_\w+|XML(?:AGG|ELEMENT|TYPE|FOREST)|SYS_(?:CONNECT_BY_PATH|GUID)"
    r"|SYS_CONTEXT|USERENV|NEWID|NEXTVAL|CURRVAL|TABLE|ROW|VALUES|DBMS_(?:LOB|RANDOM)\.\w+"
)


def has_unseen_effects(statement: exp.Expr) -> bool:
    """Whether it cascades to other tables, or defines what is no table."""
    own = statement.args
    is_on_a_table = own.get("kind") in ("TABLE", "VIEW")
    is_definition = isinstance(statement, exp.Create | exp.Drop | exp.Alter)
    return str(own.get("option")).upper() == "CASCADE" or (is_definition and not is_on_a_table)


def own_function(call: exp.Anonymous) -> str:
    """Its name in upper case, unless it is known to be built in."""
    outer = call.parent
    package = outer.this.name if isinstance(outer, exp.Dot) and outer.this is not call else ""
    name = f"{package}.{call.name}".lstrip(".").upper()
    return "" if _BUILT_IN.fullmatch(name) else name
