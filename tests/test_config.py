import pytest

from jvad.config import parse_override
from jvad.errors import InputError
from jvad.workflows.fit import Recipe


def config(*overrides, file=None, method=None):
    return Recipe.read(method, file, dict(map(parse_override, overrides)), 0).config


def test_overrides_beat_the_file_and_keep_the_other_defaults(tmp_path):
    (tmp_path / "a.toml").write_text("smooth_s = 1\nmax_fps = 5\n[events]\ngap_s = 9\n")
    found = config("smooth_s=0.2", "events.rule=adaptive", file=tmp_path / "a.toml")
    assert (found.smooth_s, found.max_fps, found.side_pixels) == (0.2, 5, config().side_pixels)
    assert (found.events.gap_s, found.events.rule, found.events.release) == (9, "adaptive", 0.5)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_notepad_reads_the_same(tmp_path, encoding):
    (tmp_path / "a.toml").write_bytes("smooth_s = 1\r\n\r\nmax_fps = 5\r\n".encode(encoding))
    assert config(file=tmp_path / "a.toml") == config("smooth_s=1", "max_fps=5")


@pytest.mark.parametrize("written", ['["speed", "size"]', "speed,size", "[speed, size]"])
def test_a_list_is_read_as_people_type_it(written):
    assert config(f"cues={written}").cues == ("speed", "size")


def test_one_item_is_a_list_and_true_has_any_case():
    assert config("cues=speed").cues == ("speed",)
    assert config("watch_camera=False").watch_camera is False


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("smoth_s=1", "Did you mean 'smooth_s'"),
        ("gap_s=1", "Did you mean 'events.gap_s'"),
        ("smooth_s=soon", "smooth_s"),
        ("smooth_s=nan", "smooth_s must be"),
        ("events.rule=magic", "events.rule"),
        ("smooth_s", "KEY=VALUE"),
    ],
)
def test_a_bad_setting_is_named(override, message):
    with pytest.raises(InputError, match=message):
        config(override)


def test_a_recipe_for_another_method_is_refused(tmp_path):
    (tmp_path / "a.toml").write_text('method = "amdn"')
    with pytest.raises(InputError, match="recipe for amdn"):
        config(file=tmp_path / "a.toml", method="scene")
