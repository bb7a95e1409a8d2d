"""As a user installs it: from a wheel and from git, far from the checkout, without PyTorch."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from running import cli, eventually

ROOT = Path(__file__).parents[1]


def run(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a commit, so that uncommitted changes are tested too."""
    copy = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    run("git", "init", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-mx", cwd=copy)
    return copy


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_detect_and_sim_work_once_installed(source, repository, station, belt_photo, tmp_path):
    package = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", repository)
        [package] = (tmp_path / "dist").glob("*.whl")
    run(sys.executable, "-m", "venv", tmp_path / "env")
    pip = tmp_path / "env" / "bin" / "pip"
    run(pip, "install", "--no-compile", "--constraint", ROOT / "requirements.lock", package)
    station.program = pip.with_name("station")

    result = cli("detect", "--json", belt_photo, program=station.program, cwd=tmp_path)
    assert len(json.loads(result.stdout)["detections"]) == 12
    assert "train extra" in cli("model", "train", program=station.program, cwd=tmp_path).stderr
    station.sim()
    assert eventually(station.captures)[0]["counts"]
