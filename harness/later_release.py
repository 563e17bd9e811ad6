"""Made-up later releases: this one's code under a higher number, with more migrations."""

import re
import shutil
from pathlib import Path

import fourtell

_PACKAGE = Path(fourtell.__file__).parent

# The bodies of revisions. Every call writes to the table that the first two change.
EXPAND_DECISIONS = """
def upgrade():
    op.add_column("decisions", sa.Column("region", sa.Text, nullable=False, server_default="home"))
"""
EXPAND_EVENTS = """
def upgrade():
    op.add_column("feature_events", sa.Column("region", sa.Text))
"""
CONTRACT = """
oldest_release = "90.0.0"

def upgrade():
    op.drop_table("store_identity")
"""


def add_revisions(migrations, *bodies):
    """`migrations` is a copy of fourtell/db/migrations."""
    previous = max(file.name.split("_")[0] for file in (migrations / "versions").glob("[0-9]*.py"))
    for body in bodies:
        number = str(max(9000, int(previous) + 1))
        head = f"import sqlalchemy as sa\nfrom alembic import op\nrevision, down_revision = {number!r}, {previous!r}\n"
        (migrations / f"versions/{number}_made_up.py").write_text(head + body)
        previous = number


def write_later_release(folder, version, *revisions):
    """Gives the folder, which a process must have on its PYTHONPATH."""
    package = shutil.copytree(_PACKAGE, folder / "fourtell")
    source = (package / "__init__.py").read_text()
    (package / "__init__.py").write_text(re.sub(r'__version__ = ".*"', f'__version__ = "{version}"', source))
    add_revisions(package / "db/migrations", *revisions)
    return folder
