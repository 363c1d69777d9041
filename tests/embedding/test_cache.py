import sqlite3
from contextlib import closing

from cleanlab_cs.embedding.cache import Cache


def test_entries_belong_to_their_recipe(tmp_path):
    Cache(tmp_path, {"size": 1}).put({"a": b"one"})
    assert dict(Cache(tmp_path, {"size": 1}).get(["a", "b"])) == {"a": b"one"}
    assert dict(Cache(tmp_path, {"size": 2}).get(["a"])) == {}


def test_a_damaged_entry_reads_as_absent(tmp_path):
    cache = Cache(tmp_path, {})
    cache.put({"a": b"one", "b": b"two"})
    with closing(sqlite3.connect(cache.file)) as db, db:
        db.execute("UPDATE entries SET value = ? WHERE key = 'a'", [b"eno"])
    assert dict(cache.get(["a", "b"])) == {"b": b"two"}


def test_a_damaged_file_is_started_again(tmp_path):
    cache = Cache(tmp_path, {})
    cache.file.write_bytes(b"not a database" * 100)
    assert dict(cache.get(["a"])) == {}
    cache.put({"a": b"one"})
    assert dict(cache.get(["a"])) == {"a": b"one"}
