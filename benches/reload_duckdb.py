"""DuckDB's side of benches/reload.rs: merges an extract into a persistent SCD2 table.

    reload_duckdb.py DATABASE EXTRACT columns|hash text|inferred|typed

The extract is read once, with its schema given, and the table has no index to maintain. Method
`columns` compares every value; `hash` compares a stored 64-bit hash of the row. Unlike ctisam it
does not look for duplicate keys. The time runs from opening the database to the durable commit,
which leaves out starting Python and the checkpoint on closing.
"""

import json
import sys
import time

import duckdb

NAMES = ["id", "name", "email", "city", "opened", "balance", "status", "reference"]
INFERRED = {"opened": "DATE", "balance": "DECIMAL(18,2)"}
TYPES: dict[str, dict[str, str]] = {
    "text": {},
    "inferred": INFERRED,
    "typed": {**INFERRED, "id": "BIGINT"},
}


def extract_query(method: str, types: dict[str, str]) -> str:
    schema = {name: types.get(name, "VARCHAR") for name in NAMES}
    row_hash = f", hash({', '.join(NAMES[1:])}) AS row_hash" if method == "hash" else ""
    return f"""SELECT * {row_hash} FROM read_csv($path, auto_detect = false, header = true,
        delim = ',', quote = '"', escape = '"', columns = {schema})"""


def merge(db: duckdb.DuckDBPyConnection, query: str, path: str, method: str) -> tuple[int, ...]:
    compared = ["row_hash"] if method == "hash" else NAMES[1:]
    differs = " OR ".join(f"new.{name} IS DISTINCT FROM old.{name}" for name in compared)
    db.begin()
    db.execute(
        f"""CREATE TEMP TABLE delta AS SELECT new.*, old.place
        FROM ({query}) new
        FULL JOIN (SELECT rowid AS place, * FROM history WHERE valid_to IS NULL) old
            ON new.id = old.id
        WHERE new.id IS NULL OR old.id IS NULL OR {differs}""",
        {"path": path},
    )
    db.execute("UPDATE history SET valid_to = 2 FROM delta WHERE history.rowid = delta.place")
    db.execute("INSERT INTO history SELECT * EXCLUDE place, 2, NULL FROM delta WHERE id NOT NULL")
    db.commit()
    return db.execute(
        """SELECT count(*) FILTER (place IS NULL), count(*) FILTER (place NOT NULL AND id NOT NULL),
            count(*) FILTER (id IS NULL) FROM delta"""
    ).fetchall()[0]


def main(database: str, path: str, method: str, columns: str) -> None:
    query = extract_query(method, TYPES[columns])
    start = time.perf_counter()
    with duckdb.connect(database, config={"preserve_insertion_order": False}) as db:
        db.execute("SET enable_progress_bar = false")
        if db.execute("SHOW TABLES").fetchall():
            report = dict(zip(["inserted", "updated", "deleted"], merge(db, query, path, method)))
        else:
            versions = f"SELECT *, 1 AS valid_from, NULL::INTEGER AS valid_to FROM ({query})"
            db.execute(f"CREATE TABLE history AS {versions}", {"path": path})
            report = {}
        print(json.dumps({**report, "seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main(*sys.argv[1:])
