import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_trains_the_weather_tree(bare, checkout, dist, weather_csv, source):
    package = next(dist.glob("*.whl")) if source == "wheel" else f"git+{checkout.as_uri()}"
    bare.run(bare.python, "-m", "pip", "install", "--no-deps", package)
    location = bare.run(bare.python, "-c", "import sparkid3; print(sparkid3.__file__)").stdout
    assert location.startswith(str(bare.directory))

    program = bare.directory / "bin" / "sparkid3"
    printed = bare.run(program, "train", weather_csv, "--label", "Play?", "--report", "r.html")
    assert "Outlook = Overcast -> Yes" in printed.stdout and "5 leaves" in printed.stdout
    assert "Overcast" in (bare.directory / "r.html").read_text()
