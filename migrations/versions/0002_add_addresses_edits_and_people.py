"""Add jobs by address, edits, search by file name, known people and a second webhook secret."""

import unicodedata

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _columns() -> list[tuple[str, sa.Column]]:
    return [
        ("accounts", sa.Column("old_webhook_secret", sa.Text())),
        ("accounts", sa.Column("old_webhook_secret_until", sa.Double())),
        ("accounts", sa.Column("s3_prefixes", sa.JSON(none_as_null=True))),
        ("jobs", sa.Column("parent_id", sa.Text())),
        ("jobs", sa.Column("edits", sa.JSON(none_as_null=True))),
        ("jobs", sa.Column("addresses", sa.JSON(none_as_null=True))),
        ("jobs", sa.Column("fetched_in", sa.Integer())),
        ("jobs", sa.Column("search_text", sa.Text(), nullable=False, server_default="")),
        ("processes", sa.Column("transcribes", sa.Boolean())),
    ]


def upgrade() -> None:
    # Not in batch mode, where SQLite would drop `jobs` to make it anew, and with it every result.
    for table, column in _columns():
        op.add_column(table, column)
    op.create_table(
        "earlier_results",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("result", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name=op.f("earlier_results_job_id_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", name=op.f("earlier_results_pk")),
    )
    op.create_table(
        "people",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["owner"], ["accounts.name"], name=op.f("people_owner_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("people_pk")),
        sa.UniqueConstraint("owner", "name", name=op.f("people_owner_name_uq")),
    )
    _fill_search_text()


def downgrade() -> None:
    for table in ("people", "earlier_results"):
        op.drop_table(table)
    for table, column in _columns():
        op.drop_column(table, column.name)


def _fill_search_text() -> None:
    jobs = sa.table(
        "jobs", sa.column("id"), sa.column("inputs", sa.JSON()), sa.column("batch"), sa.column("search_text")
    )
    fill = jobs.update().where(jobs.c.id == sa.bindparam("job")).values(search_text=sa.bindparam("text"))
    page = sa.select(jobs.c.id, jobs.c.inputs, jobs.c.batch).order_by(jobs.c.id).limit(1000)
    connection, last = op.get_bind(), ""
    while rows := connection.execute(page.where(jobs.c.id > last)).all():
        connection.execute(fill, [{"job": row.id, "text": _search_text(row)} for row in rows])
        last = rows[-1].id


def _search_text(job: sa.Row) -> str:
    names = [file["name"] for file in job.inputs if file["role"] == "file"]
    return unicodedata.normalize("NFKC", "\n".join([*names, job.batch or ""])).casefold()
