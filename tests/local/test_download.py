import functools
import http.server
import threading
import zipfile

import numpy as np
import pytest
import soundfile
from helpers import write

from local.common.download import ARCHIVES, download
from local.common.split_noise import split_noise
from steps_py.errors import UserError


@pytest.fixture
def server(tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def publish(root, name):
    """GitHub puts all in a folder named after the repository and the commit."""
    archive = ARCHIVES[name]
    path = root / archive.repository / "archive" / f"{archive.commit}.zip"
    path.parent.mkdir(parents=True)
    with zipfile.ZipFile(path, "w") as packed:
        packed.writestr(f"{archive.repository.partition('/')[2]}-{archive.commit}/{archive.landmark}", "content")
    return path


@pytest.mark.parametrize("name", ARCHIVES)
def test_downloads_once(tmp_path, server, name):
    served = publish(tmp_path, name)
    assert (download(name, tmp_path / "d", server) / ARCHIVES[name].landmark).read_text() == "content"
    served.unlink()
    assert download(name, tmp_path / "d", server) == tmp_path / "d" / name


def test_a_download_leaves_the_other_files_of_its_folder(tmp_path, server):
    publish(tmp_path, "an4")
    folder = write(tmp_path / "d", **{"an4.partial": "mine"})
    download("an4", folder, server)
    assert (folder / "an4.partial").read_text() == "mine"


def test_without_the_network_the_user_can_bring_the_file(tmp_path, server):
    served = publish(tmp_path, "an4")
    content = served.read_bytes()
    served.write_bytes(content[:50])
    for address in (server, f"{server}/nothing"):
        with pytest.raises(UserError, match=rf"{ARCHIVES['an4'].commit}\.zip(.|\n)*save it as {tmp_path}/d/an4\.zip"):
            download("an4", tmp_path / "d", address)
    (tmp_path / "d/an4.zip").write_bytes(content)
    assert download("an4", tmp_path / "d", f"{server}/nothing").is_dir()


def test_noise_pools_share_no_audio(tmp_path):
    for kind in ("a", "b"):
        (tmp_path / "in" / kind).mkdir(parents=True)
        for fold in range(1, 6):
            soundfile.write(tmp_path / f"in/{kind}/{fold}-x.wav", np.pad(np.full(100 * fold, 0.1), 50), 16000)
    soundfile.write(tmp_path / "in/c.wav", np.linspace(0.1, 0.5, 1000), 16000)
    split_noise(tmp_path / "in", tmp_path / "out")
    lengths = {
        str(path.relative_to(tmp_path / "out")): soundfile.info(path).frames for path in tmp_path.glob("out/*/*.wav")
    }
    assert lengths == {
        **{"train/a.wav": 600, "dev/a.wav": 400, "seen/a.wav": 500, "unseen/b.wav": 1500},
        **{"train/c.wav": 600, "dev/c.wav": 200, "seen/c.wav": 200},
    }
    (tmp_path / "in/c.wav").rename(tmp_path / "in/d.wav")
    split_noise(tmp_path / "in", tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out/train").iterdir()) == ["a.wav", "d.wav"]
