"""Download a corpus as a GitHub archive of a fixed commit, and unpack it as DIR/NAME."""

import argparse
import http.client
import shutil
import urllib.request
import zipfile
from pathlib import Path
from typing import NamedTuple

from steps_py.cli.main import run_with_plain_errors
from steps_py.console import progress, say
from steps_py.errors import UserError
from steps_py.files import remove
from steps_py.jobs.step import locked


class Archive(NamedTuple):
    repository: str
    commit: str
    landmark: str  # a file that shows that the layout is as expected


ARCHIVES = {
    "an4": Archive("cmusphinx/an4", "b567d132f43304e70a2b2eca6077f22255311812", "etc/an4_train.fileids"),
    "esc10": Archive("karolpiczak/ESC-10", "553c8f1743b9dba6b282e1323c3ca8fa76923448", "002 - Rain/5-203739-A.ogg"),
}


def download(name: str, directory: Path, server: str = "https://github.com") -> Path:
    archive, target, packed = ARCHIVES[name], directory / name, directory / f"{name}.zip"
    url = f"{server}/{archive.repository}/archive/{archive.commit}.zip"
    with locked(directory):
        if (target / archive.landmark).exists():
            return target
        if target.exists():
            raise UserError(f"{target} is there but lacks {archive.landmark}. Move it away.")
        if not packed.exists():
            _fetch(url, packed)
        unpacking = directory / f".{name}.unpacking"
        remove(unpacking)
        try:
            with zipfile.ZipFile(packed) as members:
                members.extractall(unpacking)
            [top] = [folder for folder in unpacking.iterdir() if (folder / archive.landmark).exists()]
        except (zipfile.BadZipFile, ValueError):
            raise UserError(f"{packed} is damaged, or is not {url}. Delete it and run again.") from None
        top.rename(target)
        shutil.rmtree(unpacking)
    return target


def _fetch(url: str, packed: Path) -> None:
    partial = packed.with_suffix(".partial")
    say(f"downloading {url}")
    try:
        with (
            urllib.request.urlopen(url, timeout=60) as reply,
            partial.open("wb") as file,
            progress(packed.name) as show,
        ):
            size = int(reply.headers.get("Content-Length", 0))
            while chunk := reply.read(1 << 20):
                file.write(chunk)
                show("MB", file.tell() >> 20, max(size, file.tell()) >> 20)
        if not zipfile.is_zipfile(partial):
            raise OSError("what arrived is not a whole zip file")
    except (OSError, http.client.HTTPException) as error:
        partial.unlink(missing_ok=True)
        raise UserError(
            f"could not download {url} ({error}).\nGet it elsewhere, save it as {packed.absolute()}, and run again."
        ) from None
    partial.rename(packed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", default="https://github.com", help="a mirror with GitHub's paths")
    parser.add_argument("name", choices=ARCHIVES)
    parser.add_argument("directory", type=Path)
    args = parser.parse_args()
    download(args.name, args.directory, args.server)


if __name__ == "__main__":
    run_with_plain_errors(main)
