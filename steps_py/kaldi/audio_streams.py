"""The bytes behind an entry of wav.scp: a file, a part of an archive, or what a command prints.

Errors go on from the entry's name, which `Recording` puts before them.
"""

import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import IO

from steps_py.errors import UserError, describe_exit
from steps_py.kaldi.file_names import path_of
from steps_py.kaldi.programs import search_path
from steps_py.kaldi.tables import archive_of


def open_stream(location: str) -> IO[bytes]:
    """An unbuffered, seekable file at its start. Pipes go to a temporary file, so that any part can be read."""
    if location.endswith("|"):
        return _output_of(location[:-1])
    path = path_of(location)
    try:
        archive = archive_of(location)
        if archive != location and not path.exists():
            return _archive_entry(archive, int(location.rpartition(":")[2]))
        stream = path.open("rb", buffering=0)
    except FileNotFoundError:
        raise UserError("does not exist") from None
    except (OSError, ValueError) as error:
        raise UserError(f"cannot be opened ({error})") from None
    if not stream.seekable():
        stream.close()
        raise UserError("is a pipe, which can be read only once; save it as a file")
    header = os.pread(stream.fileno(), 1024, 0)
    # FFmpeg reads shorten too, but not the mu-law kind of telephone corpora.
    if header.startswith(b"NIST") and b"shorten" in header and shutil.which("sph2pipe", path=search_path()):
        stream.close()
        return _output_of(f"sph2pipe -p -f wav {shlex.quote(str(path.absolute()))}")
    return stream


def _temporary_file() -> IO[bytes]:
    return tempfile.TemporaryFile(buffering=0)


def _output_of(command: str) -> IO[bytes]:
    stream = _temporary_file()
    reply = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        stdin=subprocess.DEVNULL,
        stdout=stream,
        stderr=subprocess.PIPE,
        env=os.environ | {"PATH": search_path()},
    )
    if reply.returncode not in (0, 128 + signal.SIGPIPE):  # `trim` and the like stop reading early
        stream.close()
        last_lines = reply.stderr.decode(errors="replace").strip().splitlines()[-3:]
        raise UserError(f"{describe_exit(reply.returncode)}: {' '.join(last_lines)}")
    stream.seek(0)
    return stream


def _archive_entry(archive: str, offset: int) -> IO[bytes]:
    with Path(archive).open("rb") as source:
        source.seek(offset)
        header = source.read(8)
        stream = _temporary_file()
        stream.write(header + source.read(int.from_bytes(header[4:], "little")))
    stream.seek(0)
    return stream
