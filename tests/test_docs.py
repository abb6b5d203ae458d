"""The manual's examples, run as they are written."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import hopsym as hs

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.fixture
def folder(examples, tmp_path, monkeypatch):
    shutil.copytree(examples, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_readme_trains_a_stable_model(command, folder):
    words = shlex.split(blocks("README.md", "sh")[0].split("&&")[-1])
    result = command(*words[1:])
    assert result.exit_code == 0 and "stable: proved" in result.stdout


def test_the_tutorials_commands_succeed(command, folder):
    (folder / "design.toml").write_text(*blocks("docs/tutorial.md", "toml"))
    for line in "".join(blocks("docs/tutorial.md", "sh")).splitlines():
        assert command(*shlex.split(line)[1:]).exit_code == 0, line


def test_the_tutorials_python_settles_on_its_target(folder):
    names = {}
    exec(*blocks("docs/tutorial.md", "python"), names)
    loop = hs.closed_loop(names["controller"], names["plant"], target=1.0)
    assert loop.to_dict()["final_error"] == pytest.approx([0], abs=1e-3)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.name != "tutorial.md"], ids=lambda p: p.name
)
def test_the_other_pages_python_runs(page, folder):
    """Blocks with prompts are doctests. The others may use a few names without making them."""
    shutil.copy("examples/manipulator/train.csv", "run1.csv")
    plant = hs.load("examples/manipulator/plant.toml")
    names = {"hs": hs, "plant": plant, "model": plant, "system": plant}
    for block in blocks(page, "python"):
        if ">>>" not in block:
            exec(block, names)


@pytest.mark.parametrize("page", ["specs.md", "networks.md"])
def test_the_specs_load(page, tmp_path):
    for block in blocks(f"docs/{page}", "toml"):
        (tmp_path / "spec.toml").write_text(block, encoding="utf-8")
        assert f'kind = "{hs.load(tmp_path / "spec.toml").kind}"' in block


def test_the_api_page_lists_every_public_name():
    text = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in hs.__all__ if f"`{name}`" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\(([^):#]*)#?([^):]*)\)", page.read_text(encoding="utf-8")
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
