import json
import tarfile

from rig import ROOT

FOLDER = ROOT / "tests" / "archives"
NAMES = sorted(path.stem for path in FOLDER.glob("*.json"))


def unpack(name, folder):
    """Returns the anchor file, and what Scalasca computes for it."""
    with tarfile.open(FOLDER / f"{name}.tar.xz") as packed:
        packed.extractall(folder / name)
    return next((folder / name).glob("*.otf2")), json.loads((FOLDER / f"{name}.json").read_text())
