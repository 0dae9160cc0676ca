"""Publishing the feature archives of a step's tasks, with their tables and CMVN statistics."""

from pathlib import Path

from steps_py.files import digest, write_atomically
from steps_py.jobs.step import Step
from steps_py.jobs.task import call
from steps_py.kaldi.chain import Chain
from steps_py.kaldi.datadir import DataDir, format_spk2utt
from steps_py.kaldi.programs import run
from steps_py.kaldi.stored_features import AUDIO_TABLE, STATISTICS_TABLE, audio_table, statistics_table
from steps_py.kaldi.tables import Table, merge_tables, read_scp, write_table

# The arguments of the copy-feats that ends a task's pipeline, run in its folder.
STORE_FEATURES = ("ark:-", "ark,scp:feats.ark,feats.scp")


def publish_features(step: Step, parts: list[Path], data: DataDir, chain: Chain) -> None:
    """`chain` describes the features."""
    # Other features get another name: a subset's old offsets must never point into new archives.
    version = digest([step.fingerprint, len(parts)])[:8]
    kind = chain.features[0].name if chain.features else "feats"
    archives = Path("feats") / f"{kind}-{version}"
    published: Table = {}
    for number, part in enumerate(parts, 1):
        step.keep(part / "feats.ark", f"{archives}/{number}.ark")
        for key, entry in read_scp(part / "feats.scp", part).items():
            offset = entry.rpartition(":")[2]
            published[key] = f"{step.out / archives}/{number}.ark:{offset}"
    spk2utt = write_atomically(step.work / "spk2utt", format_spk2utt(data.speakers))
    statistics = step.run_one("cmvn", call(compute_cmvn, parts, spk2utt)).folder
    step.keep(statistics / "cmvn.ark", f"{archives}/cmvn.ark")
    chain.write(step.staging / archives)
    write_table(step.staging / archives / AUDIO_TABLE, audio_table(data, published))
    by_speaker = read_scp(statistics / "cmvn.scp", step.out / archives)
    write_table(step.staging / archives / STATISTICS_TABLE, statistics_table(data, published, by_speaker))
    write_table(step.staging / "feats.scp", published)
    write_table(step.staging / "cmvn.scp", by_speaker)


def compute_cmvn(folder: Path, parts: list[Path], spk2utt: Path) -> None:
    entries = merge_tables(read_scp(part / "feats.scp", part) for part in parts)
    write_table(folder / "feats.scp", entries)
    run(["compute-cmvn-stats", f"--spk2utt=ark:{spk2utt}", "scp:feats.scp", "ark,scp:cmvn.ark,cmvn.scp"], cwd=folder)
