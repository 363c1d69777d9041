import io
import stat
import tarfile
import tracemalloc
import zipfile

import pytest
from making import picture

import cleanlab_cs
from cleanlab_cs import InputError
from cleanlab_cs.dataset.source import read_source
from cleanlab_cs.dataset.storage import archives


def png(seed):
    picture(0, seed, 8).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def pack(file, members):
    """A member that is text is a link to that name."""
    if file.suffix == ".zip":
        with zipfile.ZipFile(file, "w") as archive:
            for name, data in members.items():
                info = zipfile.ZipInfo(name)
                info.external_attr = (stat.S_IFLNK << 16) * isinstance(data, str)
                archive.writestr(info, data, zipfile.ZIP_DEFLATED)
        return file
    with tarfile.open(file, "w:gz" if file.suffix == ".tgz" else "w") as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(data, str):
                info.type, info.linkname, data = tarfile.SYMTYPE, data, b""
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return file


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
