import numpy as np
import pytest
import soundfile
from helpers import ROOT, audio, refused, rows, small_data, steps, table, warble, wer, write

QUICK_ROOMS = ["--num-rooms", 2, "--min-t60", 0.1, "--max-t60", 0.15]


def three_channels(seconds=1.5):
    speech, rng = warble(seconds), np.random.default_rng(0)
    return np.array([np.roll(speech, delay) + rng.normal(0, 0.01, len(speech)) for delay in (0, 2, 5)]).T


def test_beamforming_a_simulated_array_lowers_the_error_rate(digits, tmp_path):
    mixing = ["--noise", "pink,hum", "--snrs", 0, "--competing-db", 15]
    steps("simulate-array", *QUICK_ROOMS, *mixing, digits / "dev_clean", array := tmp_path / "array")
    steps("validate-data", array)
    rates = {}
    for name, words in {"one": ["--microphones", 5], "mask": [], "srp": ["--method", "srp-mvdr"]}.items():
        steps("beamform", *words, array, data := tmp_path / name)
        steps("make-feats", "--use-energy=false", data)
        steps("decode", "--model-dir", digits / "mono", digits / "mono/graph", data, data / "decode")
        rates[name] = wer(data / "decode")
    assert max(rates["mask"], rates["srp"]) < rates["one"]
    clean, originals = audio(digits / "dev_clean"), table(array / "utt2uniq")
    assert all(len(samples) == len(clean[originals[key]]) for key, samples in audio(tmp_path / "mask").items())


def test_measured_responses_and_the_snr(tmp_path):
    data = small_data(tmp_path / "data", 1, 1)
    responses = np.zeros((200, 2))
    responses[[10, 13, 100, 150], [0, 1, 0, 1]] = 0.5
    soundfile.write(write(tmp_path / "rooms") / "hall.wav", responses, 16000)
    words = [
        "--rooms",
        tmp_path / "rooms",
        "--snrs",
        7,
        "--gain-error-db",
        0,
        "--keep-ids",
        "--moving",
        data,
        tmp_path / "out",
    ]
    assert "--response-samples" in refused("simulate-array", *words)
    steps("simulate-array", "--response-samples", 100, *words)
    assert table(tmp_path / "out/segments") == {"s0-u0": "s0-u0 0.8 1.8"}
    clean, noisy = audio(data)["s0-u0"], audio(tmp_path / "out")["s0-u0"][12800:]
    noise = noisy - np.array([clean, np.roll(clean, 3)]).T
    assert 10 * np.log10(clean.var() / noise.var()) == pytest.approx(7, abs=0.2)


@pytest.mark.parametrize("segmented", [False, True])
def test_every_way_to_store_channels_gives_the_same_output(tmp_path, segmented):
    soundfile.write(tmp_path / "all.wav", three_channels(), 16000)
    for number, samples in enumerate(three_channels().T, 1):
        soundfile.write(tmp_path / f"{number}.wav", samples, 16000)

    def directory(name, audio_by_id):
        tables = {"wav_scp": "".join(f"{key} {path}\n" for key, path in audio_by_id.items())}
        tables["utt2spk"] = "".join(f"{key} s\n" for key in audio_by_id)
        if segmented:
            tables["segments"] = "".join(f"{key} {key} 0.5 1.5\n" for key in audio_by_id)
        return write(tmp_path / name, **tables)

    ways = [
        [directory("joint", {"s_REAL": "all.wav"})],
        [directory("listed", {"s_REAL": "1.wav 2.wav 3.wav"})],
        [directory("tagged", {"s.CH1_REAL": "1.wav", "s.CH10_REAL": "3.wav", "s.CH2_REAL": "cat 2.wav |"})],
        [directory(f"channel{number}", {"s_REAL": f"{number}.wav"}) for number in (1, 2, 3)],
    ]
    outputs = []
    for number, inputs in enumerate(ways):
        steps("beamform", *inputs, out := tmp_path / f"out{number}", cwd=tmp_path)
        steps("validate-data", "--no-text", out)
        outputs.append(audio(out)["s_REAL"])
    assert all(np.array_equal(output, outputs[0]) for output in outputs) and len(outputs[0]) == 24000 - 8000 * segmented


def test_a_long_recording_goes_in_blocks_and_a_failure_is_reported(tmp_path):
    samples = three_channels(40)
    samples[:, 1] = 0
    soundfile.write(tmp_path / "r.flac", samples, 16000)
    data = write(tmp_path / "data", wav_scp=f"r {tmp_path}/r.flac\n", utt2spk="u s\n", segments="u r 1 2\n")
    steps("beamform", "--whole-recordings", data, tmp_path / "out")
    assert [row["microphones_failed"] for row in rows(tmp_path / "out/diagnostics.tsv")] == ["2:dead"] * 3
    output, speech = audio(tmp_path / "out")["r"], warble(40)
    pauses = np.abs(np.sin(2 * np.pi * 2 * np.arange(len(speech)) / 16000) - 1) < 0.5
    assert output[pauses].std() < 0.008 and output.std() == pytest.approx(speech.std(), rel=0.1)


def test_mistakes(tmp_path):
    data = small_data(tmp_path / "data", 1, 1)
    assert "s0-u0: it has 1 channel" in refused("beamform", data, tmp_path / "out")
    soundfile.write(data / "s0-u0.wav", three_channels(), 16000)
    assert "--geometry has 6" in refused("beamform", "--method", "srp-mvdr", data, tmp_path / "out")
    write(tmp_path, cm=(ROOT / "conf/arrays/chime3.toml").read_text().replace("0.45", "45"))
    assert "in metres" in refused(
        "beamform", "--method", "srp-mvdr", "--geometry", tmp_path / "cm", data, tmp_path / "out"
    )
    other = small_data(tmp_path / "other", 1, 1, 3)
    assert "its channels do not match" in refused("beamform", data, other, tmp_path / "out")
