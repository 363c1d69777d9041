import gzip
import struct
import tarfile
import tracemalloc
import zipfile
import zlib

import pytest
from making import advised
from packing import pack, png

import cleanlab_cs
from cleanlab_cs import InputError
from cleanlab_cs.dataset.source import read_source
from cleanlab_cs.dataset.storage import archives
from cleanlab_cs.dataset.store import ImageStore

CATS, DOGS = (
    {f"{kind}/{n}.png": png(n + at) for n in range(6)} for at, kind in ((0, "cat"), (6, "dog"))
)
NO_PROBLEMS = "No problems were found"


def labelled(source, **flags):
    """Each image's label, by its bytes."""
    manifest = read_source(source, **flags)
    images = manifest.images()
    return {images.content(n): label for n, label in enumerate(manifest.rows["label"])}


def by_folder(members):
    return {data: name.split("/")[-2] for name, data in members.items()}


@pytest.fixture(params=["a.zip", "a.tar", "a.tgz"])
def file(request, tmp_path):
    return tmp_path / request.param


def test_members_are_listed_by_name_and_read_in_storage_order(file, tmp_path):
    members = {"./d/é/2.png": png(2), "d/a/1.png": png(1), "d/a/3.png": "../é/2.png"}
    manifest = read_source(pack(file, members | {"__MACOSX/d/._1.png": b""}), cache_dir=tmp_path)
    images = manifest.images()
    assert manifest.rows["label"].tolist() == ["a", "a", "é"]
    assert [images.content(n) for n in range(3)] == [png(1), png(2), png(2)]
    assert images.storage_order()[-1] == 0


def test_a_manifest_may_lie_in_the_archive_or_beside_it(file, tmp_path):
    table = b"id,label\n1,a\n2,b\n"
    pack(file, {"train/1.png": png(1), "train/2.png": png(2), "labels.csv": table})
    (tmp_path / "m.csv").write_bytes(table)
    for source, root in ((file / "labels.csv", None), (tmp_path / "m.csv", file)):
        assert read_source(source, root=root, cache_dir=tmp_path).images().content(1) == png(2)


@pytest.mark.parametrize(
    "member",
    [{"../x.png": b"x"}, {"a/../../x": b""}, {"a/x.png": "/etc/passwd"}, {"a/x": "../../x"}],
)
def test_what_leads_out_of_an_archive_is_refused(file, tmp_path, member):
    pack(file, {"a/1.png": png(1), "b/2.png": png(2)} | member)
    with pytest.raises(InputError, match=r"member .* out of it"):
        cleanlab_cs.check(file, cache_dir=tmp_path / "cache")
    assert not list(tmp_path.parent.glob("x*"))


@pytest.mark.parametrize("lie", [False, True])
def test_a_zip_bomb_is_never_inflated(tmp_path, monkeypatch, lie):
    monkeypatch.setattr(archives, "MAX_MEMBER_BYTES", 1 << 20)
    size = 30 << 20
    file = pack(tmp_path / "a.zip", {"a/1.png": png(1), "b/bomb.png": bytes(size)})
    if lie:
        file.write_bytes(file.read_bytes().replace(size.to_bytes(4, "little"), b"\1\1\0\0"))
    tracemalloc.start()
    found = cleanlab_cs.check(file).images
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found["status"].tolist()[1] == "unreadable"
    assert ("damaged" if lie else "limit of") in found["note"][1]
    assert peak < size / 3


def test_a_compressed_tar_bomb_is_refused_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_MEMBER_BYTES", 1 << 20)
    file = pack(tmp_path / "a.tgz", {"b/bomb.png": bytes(8 << 20)})
    with pytest.raises(InputError, match="inflates past the limit"):
        cleanlab_cs.check(file, cache_dir=tmp_path / "cache")
    assert not [f for f in (tmp_path / "cache").rglob("*") if f.is_file()]


@pytest.mark.parametrize(
    "harm",
    [
        lambda data, at: data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :],
        lambda data, at: data[: at + 100],
        lambda data, at: data[:at],
        lambda data, at: data[:at].ljust(len(data), b"\0"),
        lambda data, at: data[:at] + bytes(2048) + data[at + 2048 :],
    ],
    ids=["flipped bit", "cut in a header", "cut before one", "zeroed tail", "zeroed members"],
)
def test_a_tar_that_would_lose_a_class_is_refused(tmp_path, cli, harm):
    file = pack(tmp_path / "a.tar", CATS | DOGS | {f"owl/{n}.png": png(20 + n) for n in range(9)})
    data = file.read_bytes()
    file.write_bytes(harm(data, data.index(b"owl/0.png")))
    said = cli("check", file)
    assert (said.status, "is damaged or incomplete" in said.err) == (2, True)


@pytest.mark.parametrize("record", [512, 10240, 65536])
@pytest.mark.parametrize("squeeze", [bytes, gzip.compress])
def test_joined_tars_are_read_whole_however_they_are_padded(tmp_path, monkeypatch, record, squeeze):
    monkeypatch.setattr(tarfile, "RECORDSIZE", record)
    parts = [
        pack(tmp_path / "a.tar", each | {"README": b"both"}).read_bytes() for each in (CATS, DOGS)
    ]
    (tmp_path / "a.tar").write_bytes(b"".join(map(squeeze, parts)))
    assert labelled(tmp_path / "a.tar", cache_dir=tmp_path / "cache") == by_folder(CATS | DOGS)


@pytest.mark.parametrize("name", ["b.tar.gz", "b.tar.xz", "b.tar", "b.zip"])
def test_an_archive_is_read_by_its_content_and_not_its_name(file, tmp_path, name):
    renamed = pack(file, CATS | DOGS).rename(tmp_path / name)
    assert labelled(renamed, cache_dir=tmp_path / "cache") == by_folder(CATS | DOGS)


def test_zeros_that_start_in_a_picture_and_pass_for_padding_are_damage(tmp_path):
    data = (file := pack(tmp_path / "a.tar", CATS | DOGS)).read_bytes()
    file.write_bytes(data[: data.index(DOGS["dog/4.png"]) + 50].ljust(len(data), b"\0"))
    with pytest.raises(InputError, match="zeros in place of files"):
        read_source(file)


def test_a_zip_whose_index_lacks_members_is_refused(tmp_path):
    parts = [pack(tmp_path / "a.zip", each).read_bytes() for each in (CATS, DOGS)]
    (tmp_path / "a.zip").write_bytes(b"".join(parts))
    with pytest.raises(InputError, match="its index lacks the file at byte 0"):
        read_source(tmp_path / "a.zip")
    (tmp_path / "a.zip").write_bytes(b"#!/bin/sh\n# A program that unpacks itself\n" + parts[1])
    assert labelled(tmp_path / "a.zip") == by_folder(DOGS)


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ({"README.txt": b"notes"}, NO_PROBLEMS),
        ({"owl.zip": b"PK"}, "owl.zip: an archive in an archive"),
        ({"owl": "cat"}, "owl: a link to a folder"),
    ],
)
def test_check_finds_no_problem_only_if_no_member_may_hide_images(file, tmp_path, cli, more, said):
    out = cli("check", pack(file, CATS | DOGS | more), "--cache-dir", tmp_path / "cache").out
    assert said in out
    assert (NO_PROBLEMS in out) == (said == NO_PROBLEMS)


def test_check_lists_the_images_that_an_archives_table_lacks(file, tmp_path):
    flat = {name.replace("/", ""): data for name, data in (CATS | DOGS).items()}
    table = "file_name,label\n" + "".join(f"{name},{name[:3]}\n" for name in list(flat)[1:])
    pack(file, flat | {"metadata.csv": table.encode()})
    problems = cleanlab_cs.check(file, cache_dir=tmp_path / "cache").problems
    assert problems[["path", "problem"]].values.tolist() == [["cat0.png", "left_out"]]


CHINESE = {
    name.replace("cat", "圆形").replace("dog", "方形"): d for name, d in (CATS | DOGS).items()
}


def unmarked_zip(file, encoding, field=None):
    class Unmarked(zipfile.ZipInfo):
        def _encodeFilenameFlags(self):
            return self.filename.encode(encoding), self.flag_bits

    with zipfile.ZipFile(file, "w") as archive:
        for name, data in CHINESE.items():
            info = Unmarked(name)
            if field:
                checked = zlib.crc32(name.encode(encoding) if field == "fresh" else b"renamed")
                info.extra = struct.pack("<HHBI", 0x7075, 5 + len(name.encode()), 1, checked)
                info.extra += name.encode()
            archive.writestr(info, data)
    return file


@pytest.mark.parametrize(("encoding", "field"), [("utf-8", None), ("gbk", "fresh")])
def test_a_zips_utf8_name_is_taken_where_it_has_one(tmp_path, notices, encoding, field):
    file = unmarked_zip(tmp_path / "a.zip", encoding, field)
    assert labelled(file, observer=notices) == by_folder(CHINESE)
    assert "--archive-encoding" not in notices
    as_released = "圆形/0.png".encode(encoding).decode("cp437")
    assert ImageStore(file, [as_released]).content(0) == png(0)


@pytest.mark.parametrize("kind", ["zip", "zip with a stale field", "tar"])
def test_an_unknown_code_page_gets_a_notice_whose_flag_works(tmp_path, cli, kind):
    if kind == "tar":
        members = {k.encode("gbk").decode(errors="surrogateescape"): v for k, v in CHINESE.items()}
        file = pack(tmp_path / "a.tar", members, format=tarfile.GNU_FORMAT)
    else:
        file = unmarked_zip(tmp_path / "a.zip", "gbk", kind != "zip")
    said = cli("check", file)
    assert "may be garbled" in said.out
    flag = advised(said.err, "--archive-encoding")
    assert NO_PROBLEMS in cli("check", file, *flag).out
    assert labelled(file, archive_encoding=flag[1]) == by_folder(CHINESE)
    (listed := tmp_path / "a.txt").write_text(
        "\n".join(f"{file.name}/{n}" for n in CHINESE), "utf-8"
    )
    assert "Add the --archive-encoding" in cli("check", listed).err
    assert NO_PROBLEMS in cli("check", listed, *flag).out
    for wrong in ("utf-8", "klingon", "hex"):
        said = cli("check", file, "--archive-encoding", wrong)
        assert (said.status, "gbk" in said.err) == (2, True)
