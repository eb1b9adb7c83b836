import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text("utf-8")


def output_of(command, folder):
    arguments = [sys.executable, "-m", *shlex.split(command)]
    return subprocess.run(arguments, cwd=folder, check=True, capture_output=True, text=True).stdout


def without_figures(text):
    """The last digits may differ from one processor to another."""
    return re.sub(r"\d\.\d+", "", text).split()


def test_the_sample_output_is_what_the_command_prints(tmp_path):
    command, shown = re.search(r"\$ (reviewmill analyze .*?)\n(.*?)```", README, re.DOTALL).groups()
    assert without_figures(output_of(command, tmp_path)) == without_figures(shown)


def test_the_first_steps_end_by_finding_the_new_complaint(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    commands = re.search(r"```sh\n(.*?)```", README, re.DOTALL)[1].splitlines()
    outputs = {command.split()[1]: output_of(command, tmp_path) for command in commands}

    assert re.search(r"^\d+\. .*battery.*costs", outputs["complaints"], re.MULTILINE)
    assert re.search(r"^(NEW|RISING) .*(lid|leak)", outputs["changes"], re.MULTILINE)
    assert (tmp_path / "report.html").is_file()


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name)
def test_every_link_to_a_file_leads_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
