"""Which source of an option wins, and which options are refused. No step runs."""

import click
import pytest
from helpers import ROOT, write

from steps_py.cli.main import cli
from steps_py.cli.parsing import StepCommand
from steps_py.errors import UserError
from steps_py.steps.frontend.geometry_file import read_geometry
from steps_py.steps.nnet.options import NetworkOptions


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def parse(line):
    step, *words = line.split(" ")
    return cli.get_command(None, step).make_context(step, words).params


def run(line):
    cli.main(line.split(" "), standalone_mode=False)


def test_a_repeatable_option_is_taken_from_the_last_source_that_has_it(tmp_path):
    write(tmp_path, first="--where=a=1\n--where=a=2\n--invert\n", second="--where=a=3\n")
    assert parse("subset-data --config first in out")["where"] == ("a=1", "a=2")
    assert parse("subset-data --config first --config second in out")["where"] == ("a=3",)
    values = parse("subset-data --where b=1 --config first --where b=2 in out")
    assert (values["where"], values["invert"]) == (("b=1", "b=2"), True)


def test_set_wins_by_name(tmp_path):
    write(tmp_path, conf="--set=width=64\n--set=layers=2\n")
    settings = parse("train-nnet --set width=32 --config conf a b c d")["set"]
    assert NetworkOptions(set=settings).arguments == {"width": 32, "layers": 2}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("denoise --method wiener --exponent 2", "--exponent has no effect with --method wiener.*use --method ess"),
        ("denoise --config conf --method ss", "--exponent has no effect with --method ss. Take it out of conf"),
        ("adapt --tau 5", "--tau has no effect with --method mllr"),
        ("adapt --estimator kaldi --prior-frames 5", "--prior-frames has no effect with --estimator kaldi"),
        ("beamform --geometry g.toml", "--geometry has no effect with --method mask-mvdr"),
        ("combine --alpha 0", "--alpha has no effect with --method mbr"),
        ("combine --method rover --beam 9", "--beam has no effect with --method rover"),
        ("decode --skip-scoring --by utt2snr", "--by has no effect with --skip-scoring"),
        ("simulate-array --rooms r --num_rooms 2", "--num-rooms has no effect with --rooms"),
        ("subset-data --seed 2", "--seed has no effect without --speakers"),
        ("train-nnet --snrs 0,5", "--snrs has no effect without --noise"),
    ],
)
def test_an_option_without_effect_is_refused(tmp_path, line, message):
    write(tmp_path, conf="--exponent=1\n")
    with pytest.raises(UserError, match=message):
        parse(f"{line} in out")


def test_what_an_option_depends_on_may_be_switched_off(tmp_path):
    write(tmp_path, conf="--objective=mmi\n--mmi-from=0.6\n")
    assert parse("train-nnet --config conf --objective ce a b c d")["objective"] == "ce"
    assert parse("train-nnet --noise= --snrs 0,5 a b c d")["noise"] == ""
    with pytest.raises(UserError, match="--mmi-from has no effect with --objective ce"):
        parse("train-nnet --config conf --objective ce --mmi-from 0.2 a b c d")


@pytest.mark.parametrize("conf", sorted(ROOT.glob("conf/nnet/*.conf")), ids=lambda path: path.name)
def test_shipped_files_are_taken(tmp_path, conf):
    write(tmp_path, conf=conf.read_text())
    assert f"--network={parse('train-nnet --config conf a b c d')['network']}\n" in conf.read_text()


def test_prerequisites_name_real_options_and_values():
    commands = [cli.get_command(None, name) for name in cli.list_commands(None)]
    for command in commands:
        if isinstance(command, StepCommand):
            options = {param.name: param for param in command.params}
            for needs in command.needs.values():
                for need in needs:
                    assert need.name in options
                    assert all(value in options[need.name].type.choices for value in need.values)


@pytest.mark.parametrize(("words", "value"), [("--wpe", True), ("--wpe False", False), ("--wpe no", False)])
def test_truth_values(words, value):
    for line in (f"beamform {words} in out", f"beamform in out {words}"):
        values = parse(line)
        assert (values["wpe"], values["words"]) == (value, ("in", "out"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("beamform --wpe=flase in out", "'flase' is neither true nor false"),
        ("beamform --wpe= in out", "'' is neither true nor false"),
        ("beamform --config conf in out", "conf, line 2: --wpe: 'maybe' is neither true nor false"),
        ("beamform --wpe flase in out", "If `flase` was meant for --wpe"),
        ("validate-data --no-text 0 in", "If `0` was meant for --no-text"),
    ],
)
def test_a_bad_truth_value_is_named(tmp_path, line, message):
    write(tmp_path, conf="\n--wpe=maybe\n")
    with pytest.raises((UserError, click.UsageError), match=message):
        run(line)


@pytest.mark.parametrize(("right", "wrong"), [("facing_away", "facing-away"), ("step =", "steps = 1\nstep =")])
def test_an_unknown_key_of_a_geometry_is_named(tmp_path, right, wrong):
    write(tmp_path, array=(ROOT / "conf/arrays/chime3.toml").read_text().replace(right, wrong))
    with pytest.raises(UserError, match=f"the key `{wrong.split()[0]}` is none of"):
        read_geometry("array")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("subset-data --where utt2snr=5 --where utt2snr=15 data out", "utt2snr=15 matches no utterance.* 10, 5"),
        ("subset-data --invert --where utt2snr=5dB data out", "utt2snr=5dB matches no utterance"),
        ("subset-data --invert --spk-list other data out", "has nothing that other lists"),
        ("score --by other data lang decode", "other has none of the utterances or speakers"),
        ("score --ignore-words UH,UM data lang decode", "--ignore-words 'UH,UM': no such word"),
    ],
)
def test_a_selection_that_matches_nothing_is_refused(tmp_path, line, message):
    write(tmp_path / "data", utt2spk="a-1 a\nb-1 b\n", utt2snr="a-1 5\nb-1 10\n", text="a-1 UH\nb-1 UM\n")
    write(tmp_path / "lang", words_txt="<eps> 0\nUH 1\n", phones_txt="<eps> 0\n")
    write(tmp_path / "decode", num_jobs="1\n", **{"lat.1.gz": ""})
    write(tmp_path, other="c 1\n")
    with pytest.raises(UserError, match=message):
        run(line)
    assert not (tmp_path / "out").exists()
