import os
import subprocess
import sys


def test_what_the_terminal_cannot_encode_is_escaped(tmp_path):
    command = [sys.executable, "-m", "reviewmill", "analyze", "The café was superb 👍"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}

    printed = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=True).stdout

    assert "café" in printed.decode("cp1252")
    assert rb"\U0001f44d" in printed
