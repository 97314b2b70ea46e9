"""What a session says about one instance of its mapping."""

from collections.abc import Callable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from etlmgmt_spark.formats.powercenter.catalog import Element


class Runtime(Struct, frozen=True):
    """`overrides` replace the instance's settings; `extension` sets up its reader or writer.

    `session` holds the session's own settings, and `values` the parameters that are known.
    `parts` are the elements that all this was read from. `declared` names the parameters of the
    mapping and the workflow, and `initial` has the initial values that nothing replaces.
    """

    overrides: Mapping[str, str] = {}
    extension: Mapping[str, str] = {}
    connection: str = ""
    dialect: str = ""
    is_relational: bool = False
    flat_file: Element | None = None
    session: Mapping[str, str] = {}
    values: Mapping[str, str] = {}
    native: tuple[bytes, ...] = ()
    is_remote: bool = False
    parts: tuple[Element, ...] = ()
    is_partitioned: bool = False
    declared: frozenset[str] = frozenset()
    initial: Mapping[str, str] = {}

    def through(self, qualifier: "Runtime") -> "Runtime":
        """A source is read on its qualifier's connection."""
        if not qualifier.extension and not qualifier.connection:
            return self
        return replace(
            self,
            extension={**qualifier.extension, **self.extension},
            connection=qualifier.connection or self.connection,
            dialect=qualifier.dialect or self.dialect,
            is_relational=qualifier.is_relational or self.is_relational,
            is_remote=qualifier.is_remote or self.is_remote,
        )


# From an instance's name, as a session spells it, and its type.
Runtimes = Callable[[str, str], Runtime]
