import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(
        os.environ.get("PLACELORE_DATA", Path(__file__).resolve().parents[2] / "shared" / "data")
    )
    if not (folder / "nyc").is_dir():
        pytest.skip("the real data is absent: set PLACELORE_DATA to its folder")
    return folder


@pytest.fixture(scope="session")
def town():
    """The demo town's tables."""
    from placelore.demo.town import generate

    return generate()


@pytest.fixture(scope="session")
def town_dir(town, tmp_path_factory):
    """The demo town's files, with town.atlas. Read them, and write elsewhere."""
    import placelore

    folder = tmp_path_factory.mktemp("town")
    town.write(folder)
    layers = [folder / "districts.geojson", folder / "blocks.geojson"]
    made = placelore.embed(
        layers, folder / "places.csv", folder / "posts.csv", periods="day-night", quiet=True
    )
    made.save(folder / "town.atlas")
    return folder


@pytest.fixture(scope="session")
def atlas(town_dir):
    import placelore

    return placelore.load(town_dir / "town.atlas")


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The folder that `placelore demo` writes, with its atlas and guide. Write elsewhere."""
    from placelore.cli import main

    folder = tmp_path_factory.mktemp("demo")
    with pytest.raises(SystemExit) as ended:
        main(["demo", str(folder)])
    assert not ended.value.code
    return folder


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and gives its exit status, its output and its messages."""
    from placelore.cli import main

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return ended.value.code or 0, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def port_extract(tmp_path_factory):
    """A small town's OpenStreetMap extract, with a coast, landmarks and homes."""
    from extracts import port_xml

    path = tmp_path_factory.mktemp("port") / "port.osm"
    path.write_text(port_xml(), "utf-8")
    return path


@pytest.fixture(scope="session")
def port_atlas(port_extract):
    import placelore

    return placelore.embed(places=port_extract, grid="h3:9", quiet=True)
