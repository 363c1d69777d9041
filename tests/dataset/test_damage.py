"""However a container is harmed, each image has a row or the command says what is wrong."""

import functools
import json
import tarfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from packing import pack, png

import cleanlab_cs
from cleanlab_cs import InputError

IMAGES, LABELS = [png(n, 4) for n in range(8)], ["cat", "dog"] * 4
TREE = {f"{label}/{n}.png": IMAGES[n] for n, label in enumerate(LABELS)}


def samples(part, text):
    pairs = [((f"{n}.png", IMAGES[n]), (f"{n}.{part}", text(LABELS[n]).encode())) for n in range(8)]
    return dict(member for pair in pairs for member in pair)


def as_parquet(file, **options):
    cells = [{"bytes": image, "path": f"{n}.png"} for n, image in enumerate(IMAGES)]
    table = pa.table({"image": cells, "label": LABELS})
    pq.write_table(table, file, row_group_size=3, **options)


WRITERS = {
    "a.zip": lambda file: pack(file, TREE),
    "a.tar": lambda file: pack(file, TREE),
    "a.tgz": lambda file: pack(file, TREE),
    "cls.tar": lambda file: pack(file, samples("cls", str)),
    "json.tar": lambda file: pack(
        file, samples("json", lambda label: json.dumps({"label": label}))
    ),
    "a.parquet": as_parquet,
    "plain.parquet": functools.partial(as_parquet, compression=None, use_dictionary=False),
}


def harmed(data, kind, start, length):
    if kind == "cut":
        return data[:start]
    if kind == "remove":
        return data[:start] + data[start + length :]
    part = data[start : start + length] if kind == "zero" else data[start : start + 1]
    new = bytes(len(part)) if kind == "zero" else bytes([part[0] ^ (1 << length % 8)])
    return data[:start] + new + data[start + len(part) :]


def is_a_sound_tar_of_fewer(file, sound):
    """Zeros over the last few members can give the very bytes of a tar that never had them."""
    if file.suffix != ".tar" or len(data := file.read_bytes()) != len(sound):
        return False
    ends = range(len(sound) - tarfile.RECORDSIZE - 512, len(sound), 512)
    return any(data == sound[:end].ljust(len(sound), b"\0") != sound for end in ends if end > 0)


def assert_nothing_is_lost(file):
    try:
        found = cleanlab_cs.check(file, cache_dir=file.parent / "cache").images
    except InputError as error:  # which is exit status 2
        assert file.name in str(error)  # noqa: PT017
    else:
        assert len(found) == len(IMAGES)
        assert (found["note"][~found["status"].isin(["ok", "too_few"])] != "").all()


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(["cut", "remove", "zero", "flip"]), st.randoms(use_true_random=True))
def test_harm_loses_no_image_silently(tmp_path, name, kind, random):
    if not (sound := tmp_path / f"sound-{name}").exists():
        WRITERS[name](sound)
        assert cleanlab_cs.check(sound, cache_dir=tmp_path).images["width"].count() == len(IMAGES)
    data, length = sound.read_bytes(), random.choice([1, 2, 4, 30, 600, 9000]) + random.randrange(8)
    start = random.choice([at for at, byte in enumerate(data) if byte])  # Most of a tar is zeros.
    (file := tmp_path / name).write_bytes(harmed(data, kind, start, length))
    assume(not is_a_sound_tar_of_fewer(file, data))
    assert_nothing_is_lost(file)
