"""A table or a query of SQLite or PostgreSQL, which are only ever read.

An address is a file or a URL, and may end in ``?table=NAME`` or ``?query=SELECT ...``.
"""

import re
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, unquote_plus
from uuid import UUID, uuid4

import pyarrow as pa

from placelore import runtime
from placelore.errors import InputError, did_you_mean
from placelore.inputs.formats import sheets, streams
from placelore.inputs.formats.streams import Choice, Stream
from placelore.inputs.report import listed

_SQLITE_START = b"SQLite format 3\0"
_BUSY_SECONDS = 60  # How long to wait for an app that is writing to its SQLite file.
_UUID_BYTES = 16
_PIECE_BYTES = 2**20
_HOW = "End the address with ?table=NAME, or with ?query=SELECT and so on."

# A scheme may name a driver, as SQLAlchemy's do.
_POSTGRESQL = re.compile(r"(?i)postgres(?:ql)?(?:\+\w+)?://")
_SQLITE = re.compile(r"(?i)sqlite(?:\+\w+)?:(?:///?)?")
# Ours, and those of libpq that a URL is likely to have.
_KEYS = (
    r"table|query|host|hostaddr|port|dbname|user|password|passfile|service|options|ssl\w+|gss\w+"
    r"|channel_binding|connect_timeout|application_name|target_session_attrs|keepalives\w*"
)
# A password or a query may hold any sign, so it runs on to the next key that is known.
_PARAMETER = re.compile(rf"(?s)(\w*password|query)=(.*?)(?=&(?:{_KEYS})=|\Z)|([^&=]+)=([^&]*)")
_LOGIN = re.compile(r"(?s)(?:(?P<user>[^:/]*)(?::(?P<password>.*))?@)?(?P<server>[^@]*)")


def database_at(address: str) -> "Database | None":
    """The database that an address names, or None if it is a plain path. No server is asked."""
    where, *rest = re.split(rf"\?(?=(?:{_KEYS})=)", address, maxsplit=1)
    parameters = {}
    for free_key, free_value, key, value in _PARAMETER.findall("".join(rest)):
        parameters[free_key or key] = free_value or value
    table = unquote(parameters.pop("table", ""))
    query = parameters.pop("query", "")
    if not re.search(r"\s", query):  # It was encoded for a URL, and is not SQL as it was typed.
        query = unquote_plus(query)
    if table and query:
        raise InputError("Give a database either table= or query=, and not both.")

    if _POSTGRESQL.match(where):
        return PostgreSQL(_libpq_url(_POSTGRESQL.sub("", where, 1), parameters), table, query)
    if _SQLITE.match(where):
        where = _SQLITE.sub("", where, 1)
    elif "://" in where:
        return None
    elif not (table or query):
        if "?" in address and is_plain_sqlite(Path(address.partition("?")[0])):
            raise InputError(f"That address of SQLite names no table. {_HOW}")
        return None
    return SQLite(Path(where), table, query)


def _libpq_url(where: str, parameters: dict[str, str]) -> str:
    """A URL in which each sign of the password is escaped.

    libpq would take what follows a bare @ or / in one for the host, and quote it in its error.
    """
    login = _LOGIN.fullmatch(where)
    if login is None or "?" in login["server"]:
        raise InputError(f"A URL of PostgreSQL is postgresql://USER@HOST:PORT/DATABASE. {_HOW}")
    given = {name: login[name] for name in ("user", "password") if login[name]} | parameters
    given["client_encoding"] = "UTF8"  # Otherwise text comes in the database's own encoding.
    pairs = [f"{key}={quote(unquote(value), safe='')}" for key, value in given.items()]
    return f"postgresql://{login['server']}?{'&'.join(pairs)}"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Database(Stream, ABC):
    """A table or a query of a database. If neither is named, its reader chooses a table."""

    def __init__(self, label: str, table: str, query: str) -> None:
        super().__init__()
        self.table = table
        self._query = re.sub(r";\s*(--.*)?\s*\Z", "", query)
        self.name = label
        if table:
            self.name = f"{table} in {label}"
        elif query:
            self.name = f"a query of {label}"

    @abstractmethod
    def _connected(self) -> AbstractContextManager[Any]:
        """A cursor that cannot write. The database's errors become ours while it is open."""

    @abstractmethod
    def _tables(self, cursor: Any) -> dict[str, str]:
        """The name of each table and view, with that name as SQL quotes it."""

    @abstractmethod
    def _header(self, cursor: Any, query: str) -> list[str]:
        """The header of a query's rows, none of which is fetched."""

    @abstractmethod
    def _rows(self, cursor: Any, query: str) -> Iterator[pa.RecordBatch]:
        """A query's rows, as :meth:`Stream.batches` gives them."""

    def batches(self, choose: Choice | None) -> Iterator[pa.RecordBatch]:
        with self._connected() as cursor:
            yield from self._rows(cursor, self._query or self._whole_table(cursor, choose))

    def _whole_table(self, cursor: Any, choose: Choice | None) -> str:
        """The query for all of the table that was named, or else of the one that is chosen."""
        queries = {name: f"SELECT * FROM {sql}" for name, sql in self._tables(cursor).items()}
        if not queries:
            raise InputError(f"{self.name}: the database has no table that you may read.")
        if choose and not self.table:
            chosen = choose({name: self._header(cursor, sql) for name, sql in queries.items()})
            self.note = f"read the table {chosen!r}"
            return queries[chosen]

        # As in SQL, the case of a name and the usual schema may be left aside.
        spellings = (self.table, self.table.removeprefix("public."))
        found = [name for name in queries if name in spellings]
        found = found or [name for name in queries if name.lower() in map(str.lower, spellings)]
        if len(found) != 1:
            hint = did_you_mean(self.table, queries)
            raise InputError(f"{self.name}: no such table.{hint} {with_tables(list(queries))}")
        return queries[found[0]]

    def digest(self) -> str:
        return super().digest() if self.table or self._query else self._mark

    @cached_property
    def _mark(self) -> str:
        """What tells this source from any other, while its table may be yet to be chosen."""
        return uuid4().hex


def with_tables(names: Sequence[str]) -> str:
    """The end of a message, which lists some tables and says how to name one."""
    return f"The tables are {listed(names)}. {_HOW}"


def is_plain_sqlite(path: Path) -> bool:
    """Whether a file is a database of SQLite, and no map file that is made of one."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(_SQLITE_START)) == _SQLITE_START and not SQLite(path).is_spatial()
    return False


class SQLite(Database):
    """A file of SQLite, in which each cell has a type of its own.

    Python's module reads it. ADBC's driver fixes a column's type by its first rows, and fails at a
    later cell of another, such as the first name after a thousand blanks.
    """

    def __init__(self, path: Path, table: str = "", query: str = "") -> None:
        super().__init__(path.name, table, query)
        self.path = path.expanduser().absolute()

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Cursor]:
        if not self.path.is_file():
            raise InputError(f"{self.path}: no such file.")
        uri = f"{self.path.as_uri()}?mode=ro"
        try:
            with closing(sqlite3.connect(uri, _BUSY_SECONDS, uri=True)) as connection:
                yield connection.cursor()
        except sqlite3.Error as error:
            raise InputError(f"{self.name} cannot be read. SQLite says: {error}") from None

    def is_spatial(self) -> bool:
        """Whether it is a GeoPackage or of SpatiaLite, whose geometry only GDAL reads."""
        with self._connected() as cursor:
            return bool({"gpkg_geometry_columns", "geometry_columns"} & set(self._tables(cursor)))

    def _tables(self, cursor: sqlite3.Cursor) -> dict[str, str]:
        cursor.execute(
            "SELECT name FROM sqlite_master"
            " WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY name"
        )
        return {name: _quoted(name) for [name] in cursor.fetchall()}

    def _header(self, cursor: sqlite3.Cursor, query: str) -> list[str]:
        try:
            cursor.execute(f"{query} LIMIT 0")
        except sqlite3.OperationalError:  # A view may be broken, or a table need an extension.
            return []
        return [name for name, *_ in cursor.description]

    def _rows(self, cursor: sqlite3.Cursor, query: str) -> Iterator[pa.RecordBatch]:
        enclosed = f"SELECT * FROM (\n{query}\n)"
        if self.is_spatial():
            yield from self._features(enclosed)
            return
        # Even a connection that only reads would run VACUUM INTO, but that is no subquery.
        cursor.execute(f"EXPLAIN {enclosed}")
        cursor.execute(query)
        names = [name for name, *_ in cursor.description]
        yield pa.RecordBatch.from_arrays([pa.nulls(0)] * len(names), names)
        while rows := cursor.fetchmany(streams.PIECE_ROWS):
            columns = [_sqlite_column(cells) for cells in zip(*rows, strict=True)]
            yield pa.RecordBatch.from_arrays(columns, names)

    def _features(self, query: str) -> Iterator[pa.RecordBatch]:
        import pyogrio

        try:
            with pyogrio.open_arrow(self.path, sql=query) as (_, stream):
                yield from Stream(stream).batches(None)
        except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
            raise InputError(f"{self.name} cannot be read. GDAL says: {error}") from None


def _sqlite_column(cells: Sequence[object]) -> pa.Array:
    """Cells as an array. SQLite has no type for a UUID, so apps keep its bytes, unlike any WKB."""
    array = sheets.column(cells)
    if array.type != pa.binary():
        return array
    if all(len(cell) == _UUID_BYTES for cell in array.drop_null().to_pylist()):
        return pa.array([cell and str(UUID(bytes=cell)) for cell in array.to_pylist()])
    return array


class _Column(NamedTuple):
    """A column of a query of PostgreSQL."""

    name: str
    type: str  # With its schema, if that is not on the search path.

    @property
    def is_geometry(self) -> bool:
        return self.type.rpartition(".")[2] in ("geometry", "geography")

    def selected(self, cell: str) -> str:
        """The SQL for its cells, in a type that ADBC gives whole.

        ADBC gives any type that it does not know, such as uuid, as the server's own bytes.
        """
        if self.is_geometry:
            postgis = self.type.removesuffix("geometry").removesuffix("geography")
            shape = f"{postgis}ST_CurveToLine({postgis}ST_Force2D({cell}::{postgis}geometry))"
            # The server knows each SRID, also one that the user defined. 0 is none.
            return (
                f"(CASE {postgis}ST_SRID({cell}) WHEN 0 THEN {shape}"
                f" ELSE {postgis}ST_Transform({shape}, 4326) END)::bytea"
            )
        if self.type.endswith("[]"):
            return f"to_json({cell})::text"
        if self.type.startswith(("date", "timestamp")) and "range" not in self.type:
            return f"CASE WHEN isfinite({cell}) THEN {cell} END"
        if self.type in ("smallint", "integer", "bigint", "double precision", "boolean", "bytea"):
            return cell
        if self.type == "money":
            return f"{cell}::numeric::text"
        return f"{cell}::text"


class PostgreSQL(Database):
    """A database of PostgreSQL, which ADBC reads."""

    def __init__(self, url: str, table: str, query: str) -> None:
        super().__init__("PostgreSQL", table, query)
        self._url = url

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        driver = runtime.optional("adbc_driver_postgresql.dbapi", "postgres")
        try:
            with (
                driver.connect(self._url, autocommit=True) as database,
                database.cursor() as cursor,
            ):
                cursor.execute("BEGIN READ ONLY")
                yield cursor
        except (driver.Error, pa.ArrowException, OSError) as error:
            # The lines after the first quote the query, as it was rewritten here.
            first_line, _, _ = str(error).strip().partition("\n")
            cause = re.split(r"ERROR:|FATAL:|\[libpq\]", first_line)[-1].strip()
            raise InputError(f"{self.name} cannot be read. PostgreSQL says: {cause}") from None

    def _tables(self, cursor: Any) -> dict[str, str]:
        cursor.execute("""
            SELECT CASE WHEN pg_table_is_visible(t.oid) THEN '' ELSE nspname || '.' END || relname,
                format('%I.%I', nspname, relname)
            FROM pg_class t JOIN pg_namespace n ON n.oid = relnamespace
            WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^pg_|^information_schema$'
                AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(t.oid, 'SELECT')
                AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = t.oid AND deptype = 'e')
            ORDER BY 1
        """)
        rows = cursor.fetch_arrow_table()
        return dict(zip(rows[0].to_pylist(), rows[1].to_pylist(), strict=True))

    def _columns(self, cursor: Any, query: str) -> list[_Column]:
        cursor.execute(f"SELECT * FROM (\n{query}\n) AS given LIMIT 0")
        names = cursor.fetch_arrow_table().column_names
        if not names:
            return []
        # The join gives one row of blanks, and coalesce turns a domain into its own type.
        types = [f"pg_typeof(coalesce(c{number}, NULL))::text" for number in range(len(names))]
        cursor.execute(
            f"SELECT {', '.join(types)} FROM (SELECT) AS one"
            f" LEFT JOIN (SELECT * FROM {_numbered(query, len(names))} LIMIT 0) AS none ON true"
        )
        found = [cells[0].as_py() for cells in cursor.fetch_arrow_table().columns]
        return [_Column(name, kind) for name, kind in zip(names, found, strict=True)]

    def _header(self, cursor: Any, query: str) -> list[str]:
        cursor.execute("SAVEPOINT header")
        try:
            columns = self._columns(cursor, query)
        except cursor.connection.Error:  # A materialised view may not be filled yet.
            cursor.execute("ROLLBACK TO header")
            return []
        blanks = [pa.nulls(0)] * len(columns)
        return streams.outline_of(_typed(columns, blanks, None).schema).header

    def _rows(self, cursor: Any, query: str) -> Iterator[pa.RecordBatch]:
        columns = self._columns(cursor, query)
        selected = [column.selected(f"c{number}") for number, column in enumerate(columns)]
        cursor.adbc_statement.set_options(**{"adbc.postgresql.batch_size_hint_bytes": _PIECE_BYTES})
        cursor.execute(f"SELECT {', '.join(selected)} FROM {_numbered(query, len(columns))}")
        crs = None
        for batch in cursor.fetch_record_batch():
            for column, cells in zip(columns, batch.columns, strict=True):
                if column.is_geometry and crs is None and _has_srid(cells):
                    crs = "EPSG:4326"
            yield _typed(columns, batch.columns, crs)
        yield _typed(columns, [pa.nulls(0)] * len(columns), crs)


def _numbered(query: str, width: int) -> str:
    """A query as a table whose columns are c0, c1 and so on, as two may have one name."""
    names = ", ".join(f"c{number}" for number in range(width))
    return f"(\n{query}\n) AS given ({names})"


def _has_srid(shapes: pa.Array) -> bool:
    """Whether the first of some shapes in PostGIS's extended WKB states its SRID."""
    import shapely

    first = shapely.from_wkb(shapes.drop_null()[:1].to_pylist(), on_invalid="ignore")
    return bool((shapely.get_srid(first) > 0).any())


def _typed(columns: list[_Column], arrays: list[pa.Array], crs: str | None) -> pa.RecordBatch:
    """A batch under its own names, with its geometry marked and its decimals as numbers."""
    fields = []
    typed = []
    for column, cells in zip(columns, arrays, strict=True):
        if column.type in ("numeric", "money", "real"):
            cells = streams.exact_numbers(cells)
        field = pa.field(column.name, cells.type)
        if column.is_geometry:
            field = streams.geometry_field(column.name, crs)
        fields.append(field)
        typed.append(cells.cast(field.type))
    return pa.RecordBatch.from_arrays(typed, schema=pa.schema(fields))
