import shutil
import subprocess

import pytest

pytestmark = pytest.mark.slow


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("version", ["3.14", "3.15"])
def test_a_wheel_and_a_git_url_install_and_train(version, checkout, dist, weather_csv, tmp_path):
    python = shutil.which(f"python{version}")
    if not python or subprocess.run([python, "-c", "import ensurepip"], cwd=tmp_path).returncode:
        pytest.skip(f"Python {version} is not installed")
    run(python, "-m", "venv", "environment", cwd=tmp_path)
    programs = tmp_path / "environment" / "bin"
    for package in next(dist.glob("*.whl")), f"git+{checkout.as_uri()}":
        run(programs / "pip", "install", "--no-compile", package)
        command = [programs / "sparkid3", "train", weather_csv, "--label", "Play?"]
        # The tests' own PYSPARK_PYTHON may be another version.
        printed = run("env", "-u", "PYSPARK_PYTHON", *command, "--report", "r.html", cwd=tmp_path)
        assert "Outlook = Overcast -> Yes" in printed and "5 leaves" in printed
        assert "Overcast" in (tmp_path / "r.html").read_text()
        (tmp_path / "r.html").unlink()
        run(programs / "pip", "uninstall", "--yes", "sparkid3")
    shutil.rmtree(programs.parent)  # it takes a gigabyte
