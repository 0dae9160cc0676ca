import re

import numpy as np
import pytest
import soundfile
from helpers import refused, small_data, steps, table, warble, write
from kaldi_matrices import features, matrices


@pytest.mark.parametrize("kind", ["mfcc", "fbank", "plp"])
def test_defaults_are_kaldis(tmp_path, kind):
    data = small_data(tmp_path / "data")
    steps("make-feats", "--type", kind, "--dither", 0, "--compress", "false", data)
    ours, theirs = features(data), matrices(f"compute-{kind}-feats", "--dither=0", f"scp:{data}/wav.scp")
    for key, matrix in theirs.items():
        np.testing.assert_array_equal(ours[key], matrix)
    np.testing.assert_allclose(
        features(data, "cmvn.scp")["s1"][0, :-1], (ours["s1-u0"] + ours["s1-u1"]).sum(axis=0), atol=0.05, rtol=1e-4
    )


def test_the_number_of_jobs_and_the_order_of_tables_do_not_matter(tmp_path):
    first, second = small_data(tmp_path / "a"), small_data(tmp_path / "b")
    write(second, wav_scp="\r\n".join((second / "wav.scp").read_text().splitlines()[::-1]))
    steps("make-feats", "--nj", 1, first)
    steps("make-feats", "--nj", 9, second, tmp_path / "logs", tmp_path / "store")
    assert all(np.array_equal(matrix, features(second)[key]) for key, matrix in features(first).items())
    assert all(entry.startswith(str(tmp_path / "store")) for entry in table(second / "feats.scp").values())
    assert "up to date" in steps("make-feats", "--nj", 2, first)


def test_pipes_segments_channels_and_other_rates(tmp_path):
    soundfile.write(tmp_path / "r.flac", np.stack([warble(2, 48000), np.zeros(96000)], axis=1), 48000)
    segments = "a r 0 1\nb r 1.5 -1\nc r 0 1 1\nd r 1 2.2\ne r 1 1.05\n"
    data = write(
        tmp_path / "d", wav_scp=f"r cat {tmp_path}/r.flac |\n", segments=segments, utt2spk="a s\nb s\nc s\nd s\ne s\n"
    )
    output = steps("make-feats", data)
    assert "resampled from 48000" in output and re.search("digital silence.*: c\n", output)
    assert table(data / "utt2num_frames") == {"a": "98", "b": "48", "c": "98", "d": "98", "e": "3"}
    assert all(np.isfinite(matrix).all() for matrix in features(data).values())
    write(data, segments=segments.replace("2.2", "3"))
    assert "utterance d: its segment, 1 to 3 s, ends after" in refused("make-feats", data)


def test_changed_audio_is_noticed(tmp_path):
    data = small_data(tmp_path / "data")
    steps("make-feats", data)
    soundfile.write(data / "s0-u0.wav", warble(0.5), 16000)
    steps("make-feats", data)
    assert table(data / "utt2num_frames")["s0-u0"] == "48"
    assert len(list((data / "feats").iterdir())) == 1
