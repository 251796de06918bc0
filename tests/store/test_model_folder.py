"""A model folder comes back as it was saved, or is refused in a line or two."""

import json
import zipfile

import numpy as np
import pytest

import jvad
from jvad.store import model as stored
from tests.recordings import FPS, ticks, yard
from tests.yard_model import yard_model


@pytest.fixture
def folder(tmp_path):
    return yard_model().save(tmp_path / "model").path


def edit(folder, change):
    fields = json.loads((folder / "model.json").read_text())
    change(fields)
    (folder / "model.json").write_text(json.dumps(fields))


def assert_refused(folder, words):
    with pytest.raises(jvad.InputError, match=words) as refusal:
        jvad.load(folder)
    assert str(folder) in str(refusal.value) and str(refusal.value).count("\n") < 2


def test_a_saved_model_scores_as_before(folder):
    video, loaded = yard(ticks(3)), jvad.load(folder)
    before, after = (jvad.scan(video, model=m, fps=FPS) for m in (yard_model(), loaded))
    np.testing.assert_array_equal(before.scores("array"), after.scores("array"))
    assert loaded.record.fingerprint == yard_model().record.fingerprint


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda f: f.update(format=2, views="anything"), "newer jvad"),
        (lambda f: f.update(kind="jvad run"), "not a jvad model"),
        (lambda f: f.update(method="future"), "no method 'future'"),
        (lambda f: f["config"].update(future=1), "no setting 'future'"),
        (lambda f: f.update(views=[]), "damaged"),
        (lambda f: f.update(views=f["views"] * 2), "damaged"),
        (lambda f: f.update(crop=[0, 0, 9, 1]), "damaged"),
        (lambda f: f["views"][0]["calibration"].get("tail").update(spread=float("nan")), "damaged"),
        (lambda f: f.pop("config"), "damaged"),
    ],
)
def test_a_wrong_record_is_refused(folder, change, words):
    edit(folder, change)
    assert_refused(folder, words)


@pytest.mark.parametrize("name", ["model.json", "arrays.npz"])
def test_missing_truncated_and_bit_flipped_files_give_no_traceback(folder, name):
    path, refused = folder / name, 0
    whole = np.fromfile(path, np.uint8)
    for seed in range(150):
        rng, data = np.random.default_rng(seed), whole.copy()
        # Headers are at both ends.
        data[rng.integers(-600, 600)] ^= 1 << rng.integers(8)
        (data if seed % 5 else data[: rng.integers(len(data) - 2)]).tofile(path)
        try:
            loaded = jvad.load(folder)
        except jvad.InputError:
            refused += 1
        else:
            np.testing.assert_equal(dict(loaded.arrays), dict(yard_model().arrays))
    assert refused > 60
    path.unlink()
    assert_refused(folder, name)


def test_arrays_of_another_model_or_of_objects_are_refused(folder):
    np.savez(folder / "arrays.npz", other=np.zeros(3))
    assert_refused(folder, "not the one that was saved")
    np.savez(folder / "arrays.npz", code=np.array([print], object))
    assert_refused(folder, "damaged")


def test_arrays_beyond_the_limit_are_refused_unread(folder, monkeypatch):
    with zipfile.ZipFile(folder / "arrays.npz", "w") as archive, archive.open("a.npy", "w") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**13,)}
        np.lib.format.write_array_header_1_0(file, header)
    assert_refused(folder, "damaged")
    monkeypatch.setattr(stored, "MAX_ARRAY_BYTES", 100)
    assert_refused(folder, "would take over")


def test_a_failed_save_keeps_the_model_before_it(folder, monkeypatch):
    monkeypatch.setattr(stored, "write_record", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        yard_model().save(folder)
    assert list(folder.parent.iterdir()) == [folder]
    assert jvad.load(folder).record.fingerprint == yard_model().record.fingerprint


def test_a_model_folder_with_a_users_file_is_not_replaced(folder):
    (folder / "notes.txt").touch()
    with pytest.raises(jvad.InputError, match=r"notes\.txt"):
        yard_model().save(folder)
