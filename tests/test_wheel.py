"""The package as users get it: a wheel, installed with no extras, outside the checkout."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FOLDERS = ["src", "worker", "plugins", "trainer", "migrations"]


def output_of(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_checkout(target):
    litter = shutil.ignore_patterns("__pycache__", "*.egg-info")
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, target / folder, symlinks=True, ignore=litter)
    for name in ["pyproject.toml", "setup.py", "README.md", "LICENSE"]:
        shutil.copy(ROOT / name, target)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    copy_checkout(source)
    output_of(sys.executable, "-m", "build", cwd=source)  # An sdist, and a wheel from that.
    return next((source / "dist").glob("*.whl"))


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    output_of(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=home)
    output_of(sys.executable, "-m", "pip", "--python", "venv", "install", "--no-compile", wheel, cwd=home)
    yield home / "venv" / "bin" / "reviewmill"
    shutil.rmtree(home)


def test_the_wheel_holds_every_file_of_the_package(wheel):
    source = wheel.parents[1]
    files = [path.relative_to(source) for folder in FOLDERS for path in (source / folder).rglob("*.*")]
    expected = {
        path.as_posix().removeprefix("src/") if path.parts[0] == "src" else f"reviewmill/{path.as_posix()}"
        for path in files
        if ".egg-info" not in str(path)
    }
    assert expected - set(zipfile.ZipFile(wheel).namelist()) == set()


def test_a_checkout_without_links_is_refused_with_the_remedy(tmp_path):
    copy_checkout(tmp_path)
    link = tmp_path / "src/reviewmill/worker"
    link.unlink()
    link.write_text("../../worker")  # What git writes where links are off.

    done = subprocess.run([sys.executable, "-m", "build"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode != 0
    assert "core.symlinks=true" in done.stdout + done.stderr


def test_the_wheel_stays_small_and_holds_no_pickles(wheel):
    members = zipfile.ZipFile(wheel).infolist()
    assert sum(member.file_size for member in members) < 80_000_000
    assert not [member for member in members if member.filename.endswith((".pt", ".pkl", ".pickle", ".bin"))]


def test_a_plain_install_scores_a_dump_and_reports_on_it(installed, tmp_path):
    output_of(installed, "run", ROOT / "examples" / "reviews.csv", cwd=tmp_path)
    query = (ROOT / "examples" / "top_complaints.sql").read_text()
    complaints = json.loads(output_of(installed, "query", query, "--format", "json", cwd=tmp_path))
    assert any("battery" in row["theme"] for row in complaints)

    output_of(installed, "report", "--out", "report.html", cwd=tmp_path)
    assert "lid" in (tmp_path / "report.html").read_text("utf-8")


def test_a_plain_install_measures_the_model(installed, tmp_path):
    output = output_of(
        installed, "evaluate", "--json", "--data", ROOT / "examples" / "reviews.csv", cwd=tmp_path
    )
    [measures] = json.loads(output).values()
    assert measures["sentiment"]["accuracy"] > 0.7


def test_a_plain_install_names_the_extra_that_training_needs(installed, tmp_path):
    command = [installed, "train", "stars", "--data", ROOT / "examples" / "reviews.csv", "--out", "model"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert "pip install '.[train]'" in done.stderr
    assert len(done.stderr.splitlines()) == 1
