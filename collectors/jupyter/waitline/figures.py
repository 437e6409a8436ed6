"""Saves the pictures that an exported notebook shows, since a script has nowhere to show them."""

import base64
import collections
import itertools
import sys
from pathlib import Path
from typing import Any

ENDINGS = {"image/png": "png", "image/jpeg": "jpg", "image/svg+xml": "svg", "application/pdf": "pdf"}


class Figures:
    def __init__(self, script: Path) -> None:
        self._stem = f"{script.absolute().with_suffix('')}-figures"
        self._folder = ""
        self._counts: collections.Counter[int] = collections.Counter()

    def _make_folder(self) -> str:
        """Each run has a new one, so no file is replaced."""
        for number in itertools.count(1):
            folder = self._stem if number == 1 else f"{self._stem}-{number}"
            try:
                Path(folder).mkdir()
            except FileExistsError:
                continue
            break
        print(f"waitline: the figures go to {folder}", file=sys.stderr)
        return folder

    def save(self, cell: int, bundle: dict[str, Any]) -> None:
        kinds = ENDINGS.keys() & bundle.keys()
        self._counts[cell] += bool(kinds)
        for kind in kinds:
            self._folder = self._folder or self._make_folder()
            picture = bundle[kind]
            if isinstance(picture, str):
                picture = picture.encode() if kind == "image/svg+xml" else base64.b64decode(picture)
            Path(self._folder, f"cell-{cell}-{self._counts[cell]}.{ENDINGS[kind]}").write_bytes(picture)
