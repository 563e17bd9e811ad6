"""The Alembic revisions that a store lacks.

The shared tables and each signal's tables have their own revisions and their own version table. Revisions are applied
in the order of their numbers, the shared ones first, so a signal's may rely on a shared one of the same number.
"""

import runpy
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa
from packaging.version import Version

from fourtell.db.releases import why_too_old
from fourtell.errors import SetupError
from fourtell.signal import installed_signals

VERSION_TABLE = "fourtell_schema"
_ENVIRONMENT = Path(__file__).parent / "migrations"


@dataclass(frozen=True)
class Revision:
    file: Path
    version_table: str

    @property
    def number(self) -> str:
        return self.file.name.split("_")[0]

    def oldest_release(self) -> Version | None:
        """Set by a revision that takes away something that earlier releases use."""
        release = runpy.run_path(str(self.file)).get("oldest_release")
        return Version(release) if release else None

    def apply(self, connection: sa.Connection) -> None:
        # Imported here because most starts have nothing to migrate.
        from alembic import command
        from alembic.config import Config

        config = Config(attributes={"connection": connection, "version_table": self.version_table})
        options = {"script_location": _ENVIRONMENT, "version_locations": self.file.parent, "path_separator": "newline"}
        for name, value in options.items():
            config.set_main_option(name, str(value).replace("%", "%%"))
        command.upgrade(config, self.number)


def current_revision(connection: sa.Connection, version_table: str = VERSION_TABLE) -> str | None:
    if not sa.inspect(connection).has_table(version_table):
        return None
    return connection.scalar(sa.text(f"SELECT version_num FROM {version_table}"))


def _folders() -> dict[str, Path]:
    """For each version table."""
    signals = installed_signals().values()
    own = {f"{VERSION_TABLE}_{signal.name}": signal.migrations for signal in signals if signal.migrations}
    return {VERSION_TABLE: _ENVIRONMENT / "versions", **own}


def pending_revisions(connection: sa.Connection) -> list[Revision]:
    """In the order in which they must run. Raises for a newer schema that this release is too old to use."""
    pending = []
    for version_table, folder in _folders().items():
        known = [Revision(file, version_table) for file in folder.glob("[0-9]*.py")]
        current = current_revision(connection, version_table)
        if current is None or current in {revision.number for revision in known}:
            pending += [revision for revision in known if revision.number > (current or "")]
        elif reason := why_too_old(connection):
            raise SetupError(f"{reason}. It was not changed")
    return sorted(pending, key=lambda revision: revision.number)
