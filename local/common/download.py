"""Download a corpus as a GitHub archive of a fixed commit, and unpack it as DIR/NAME."""

import argparse
import http.client
import urllib.request
import zipfile
from pathlib import Path
from typing import NamedTuple

from steps_py.cli.main import run_with_plain_errors
from steps_py.console import progress, say
from steps_py.errors import UserError
from steps_py.jobs.output import StepOutput
from steps_py.jobs.step import open_step

_MEGABYTE = 2**20


class RepoArchive(NamedTuple):
    repository: str
    commit: str
    landmark: str  # a file that shows that the layout is as expected


ARCHIVES = {
    "an4": RepoArchive("cmusphinx/an4", "b567d132f43304e70a2b2eca6077f22255311812", "etc/an4_train.fileids"),
    "esc10": RepoArchive("karolpiczak/ESC-10", "553c8f1743b9dba6b282e1323c3ca8fa76923448", "002 - Rain/5-203739-A.ogg"),
}


def download(name: str, directory: Path, server: str = "https://github.com") -> Path:
    archive = ARCHIVES[name]
    target = directory / name
    if (target / archive.landmark).exists():
        return target
    if target.exists():
        raise UserError(f"{target} is there but lacks {archive.landmark}. Move it away.")
    url = f"{server}/{archive.repository}/archive/{archive.commit}.zip"
    brought_by_hand = directory / f"{name}.zip"
    with open_step("download", StepOutput(directory, name, slot=name), {}, {"commit": archive.commit}) as step:
        if not step:
            return target
        if brought_by_hand.exists():
            packed = brought_by_hand
        else:
            packed = step.work / f"{name}.zip"
            _fetch(url, packed, brought_by_hand)
        corpus = _unpack(packed, step.work / "unpacked", archive.landmark)
        if not corpus:
            raise UserError(f"{packed} is damaged, or is not {url}. Delete it and run again.")
        corpus.rename(step.staging / name)
    return target


def _unpack(packed: Path, folder: Path, landmark: str) -> Path | None:
    """Returns the archive's top folder, which GitHub names after the repository and the commit."""
    try:
        with zipfile.ZipFile(packed) as members:
            members.extractall(folder)
    except zipfile.BadZipFile:
        return None
    for top in folder.glob("*"):
        if (top / landmark).exists():
            return top
    return None


def _fetch(url: str, packed: Path, place_for_a_copy: Path) -> None:
    say(f"downloading {url}")
    try:
        with (
            urllib.request.urlopen(url, timeout=60) as reply,
            packed.open("wb") as file,
            progress(packed.name) as show,
        ):
            size = int(reply.headers.get("Content-Length", 0))
            while chunk := reply.read(_MEGABYTE):
                file.write(chunk)
                show("MB", file.tell() // _MEGABYTE, max(size, file.tell()) // _MEGABYTE)
        if not zipfile.is_zipfile(packed):
            raise OSError("what arrived is not a whole zip file")
    except (OSError, http.client.HTTPException) as error:
        raise UserError(
            f"could not download {url} ({error}).\n"
            f"Get it elsewhere, save it as {place_for_a_copy.absolute()}, and run again."
        ) from None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", default="https://github.com", help="a mirror with GitHub's paths")
    parser.add_argument("name", choices=ARCHIVES)
    parser.add_argument("directory", type=Path)
    args = parser.parse_args()
    download(args.name, args.directory, args.server)


if __name__ == "__main__":
    run_with_plain_errors(main)
