import pytest
from matplotlib.figure import Figure

from hopsym.errors import InputError
from hopsym.export.pictures.saving import literal, save_picture
from hopsym.file_kinds import PICTURE_TYPES


@pytest.mark.parametrize(
    ("name", "start"), [("a.png", b"\x89PNG"), ("a.PDF", b"%PDF"), ("a.svg", b"<?xml")]
)
def test_the_ending_chooses_the_type(tmp_path, name, start):
    save_picture(Figure(), tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_matplotlib_writes_every_listed_type():
    assert {
        suffix[1:] for suffix in PICTURE_TYPES
    } <= Figure().canvas.get_supported_filetypes().keys()


@pytest.mark.parametrize("name", ["graph.toml", "graph"])
def test_an_unknown_type_is_refused_and_nothing_is_written(tmp_path, name):
    with pytest.raises(InputError, match=r"The types are \.png"):
        save_picture(Figure(), tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_failed_drawing_leaves_the_earlier_file(tmp_path):
    path, figure = tmp_path / "a.png", Figure()
    path.write_bytes(b"earlier")
    title = figure.suptitle(r"$\nonsense$")
    with pytest.raises(ValueError, match="nonsense"):
        save_picture(figure, path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]
    title.set_text(literal(r"$\nonsense$"))
    save_picture(figure, path)
    assert path.read_bytes().startswith(b"\x89PNG")
