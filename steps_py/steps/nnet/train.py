"""train-nnet: from features and alignments to a network that decode can use."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from steps_py.console import say, warn
from steps_py.errors import UserError, require, some
from steps_py.files import from_json, remove, to_json, write_atomically
from steps_py.jobs.digests import joint_digest
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.local import usable_cores
from steps_py.jobs.record import content_digest, read_record
from steps_py.jobs.step import Output, Step, open_step
from steps_py.jobs.task import call, call_by_name
from steps_py.kaldi import model_dir
from steps_py.kaldi.audio_digests import AudioDigests
from steps_py.kaldi.chain import Stage
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.model_dir import ModelDir, numbered_files, read_info
from steps_py.kaldi.network_files import DESCRIPTION, WEIGHTS, NetworkDescription, network_source_digest
from steps_py.kaldi.processing import Processing
from steps_py.kaldi.sources import list_audio, read_sources
from steps_py.kaldi.tables import read_symbols
from steps_py.steps.frontend.noise_source import find_noises
from steps_py.steps.gmm.aligned_data import AlignedData
from steps_py.steps.gmm.alignment_tasks import AlignOptions
from steps_py.steps.gmm.transcribed import Transcribed
from steps_py.steps.nnet.align import align_with_network
from steps_py.steps.nnet.options import Augmentation, NetworkOptions, Schedule

_TRAIN, _PREPARE = "steps_py.steps.nnet.trainer:train_until", "steps_py.steps.nnet.setup_tasks:prepare_network"
_MOST_LOCAL_PROCESSES = 4
# Augmented features are computed in torch, which has these options of compute-fbank-feats at their defaults only.
_FIXED_FBANK = {"use_energy": False, "use_log_fbank": True, "use_power": True, "snip_edges": True}
_FIXED_FBANK |= {"remove_dc_offset": True, "round_to_power_of_two": True}


@dataclass(frozen=True)
class Request:
    data: Path
    lang: Path
    alignments: Path
    out: Path
    network: NetworkOptions
    schedule: Schedule
    augmentation: Augmentation
    device: str


def train_nnet(request: Request, jobs: Jobs) -> None:
    training = _Training(request, jobs)
    sources = [request.data, request.lang, request.alignments, *filter(None, [request.schedule.init])]
    output = Output(request.out, "final.mdl", model_dir.STALE, sources=sources)
    settings = {**vars(request.network), **vars(request.schedule), **vars(request.augmentation)}
    del settings["checkpoint_seconds"]
    # The processes wait for each other, so they must all run at once, however few the cores.
    together = replace(jobs, cmd=f"{jobs.cmd} --max-jobs-run {max(request.schedule.processes or 1, usable_cores())}")
    launching = together if training.is_local and request.schedule.processes else jobs
    digests = training.digests()
    if own_code := network_source_digest(request.network.network):
        digests["network"] = own_code
    with open_step("train-nnet", output, settings, digests, launching, check=training.check) as step:
        if step:
            training.run(step)


class _Training:
    def __init__(self, request: Request, jobs: Jobs) -> None:
        self.request, self.jobs, augmentation = request, jobs, request.augmentation
        self.is_local = jobs.cmd.split()[:1] == ["local"]
        self.corpus, self.source = Transcribed(request.data, request.lang), ModelDir(request.alignments)
        self.corpus.lang.check_phones_of(self.source.path)
        cure = "Give the output of `steps-py align`, or of training a GMM on the same utterances."
        self.archives = numbered_files(self.source.path, "ali.{}.gz", cure)
        cure = "--fmllr needs the alignments of a SAT model."
        self.transforms = numbered_files(self.source.path, "trans.{}", cure) if request.network.fmllr else []
        self.audio = read_sources(self.corpus.data) if augmentation.needs_audio else []
        self.noises = find_noises(augmentation.noise) if augmentation.noise else []
        self.rooms = list_audio(require(augmentation.rooms, "Check --rooms.").absolute()) if augmentation.rooms else []
        if augmentation.rooms and not (self.rooms and augmentation.reverb_share):
            raise UserError(f"--rooms {augmentation.rooms} needs audio files in it, and a --reverb-share above 0.")
        if not augmentation.snrs:
            raise UserError("--snrs is empty. Give the lowest and the highest SNR in dB.")

    def digests(self) -> dict[str, str]:
        noises_and_rooms = [*self.rooms, *(file for noise in self.noises for file in noise.files)]
        tables = (self.request.data / name for name in ("utt2uniq", "utt2noise", "utt2channel", "utt2snr"))
        return self.corpus.digests() | {
            "model": self.source.digest(),
            "alignments": content_digest([*self.archives, *self.transforms]),
            "audio": joint_digest(self.audio, AudioDigests(self.audio).of_all(noises_and_rooms)),
            "init": ModelDir(init).digest() if (init := self.request.schedule.init) else "",
            "labels": content_digest(tables),
        }

    def check(self) -> None:
        from steps_py.steps.nnet.labels import read_labels

        request, data = self.request, self.corpus.data
        self.corpus.check(self.source if request.network.fmllr else None)
        self.arguments, self.fbank = request.network.arguments, _fbank_options(request, data)
        self.labels = read_labels(data, request.network.targets, request.augmentation, request.schedule.held_out)

    def run(self, step: Step) -> None:
        from steps_py.steps.nnet import examples
        from steps_py.steps.nnet.plan import EPOCH_MARK, LABELS, Plan

        request, lang, tree = self.request, self.corpus.lang, self.source.path / "tree"
        data = AlignedData(step, lang, self.corpus.shards(step, self.jobs.nj), AlignOptions())
        data.import_alignments(self.source.path, self.archives, self.transforms, self.source.subsampling)
        if missing := data.unaligned():
            warn(f"{self.source.path} has no alignments for {some(missing)}, which are left out.")
        processing = self._store_features(data)
        centred = request.network.normalise == "utterance" and not request.network.fmllr
        rate, channel = int(self.fbank["sample_frequency"]) if self.fbank else 0, _channel_of_features(self.corpus.data)
        calls = []
        for part in data.parts:
            own = set(part.shard.utterances)
            audio = [source for source in self.audio if source.utterance in own]
            calls.append(call(examples.store_inputs, part.features, centred, audio, rate, channel))
        inputs = step.run("inputs", calls)
        description, transitions, processes = self._prepare(step, len(inputs[0].value.totals), centred)
        data.convert_alignments(self.source.model, transitions, tree)
        write_atomically(step.work / "training" / LABELS, to_json(self.labels))
        plan = Plan(
            *(description, request.schedule, request.augmentation, self.fbank, self.noises, self.rooms),
            *([done.value for done in inputs], [], step.work / "training", request.device, processes, self.is_local),
        )
        epochs, subsampling = request.schedule.epochs, self.source.subsampling
        for epoch in sorted({min(epoch, epochs) for epoch in (*request.schedule.realign_epochs, epochs)}):
            calls_ = [
                call(examples.store_targets, p.alignments, transitions, lang.path, subsampling) for p in data.parts
            ]
            shards = zip(data.parts, inputs, step.run(f"targets.{epoch}", calls_), strict=True)
            plan = replace(plan, shards=[examples.ShardFiles(p.features, a.folder, b.folder) for p, a, b in shards])
            remove(plan.meeting_file)
            ranks = [call_by_name(_TRAIN, plan=plan, rank=rank, epoch=epoch) for rank in range(processes)]
            step.run(f"train.{epoch}", ranks, epochs, EPOCH_MARK)
            if epoch < epochs:
                data.compile_graphs(tree, transitions)
                align_with_network(data, f"realign.{epoch}", plan.result_folder(epoch), transitions, request.device)
                subsampling = description.subsampling
        step.keep_all(plan.result_folder(epochs))
        self._publish(step, processing, transitions, description)

    def _store_features(self, data: AlignedData) -> Processing:
        network = self.request.network
        plain = Processing("" if network.normalise == "speaker" else "--norm-means=false", "--delta-order=0")
        processing = self.source.processing if network.fmllr else plain
        data.store_features(processing)
        if network.fmllr and not data.apply_imported_transforms():
            raise UserError(f"{self.source.path} has no transforms for some speakers. Align {self.request.data} first.")
        return processing

    def _prepare(self, step: Step, inputs: int, centred: bool) -> tuple[NetworkDescription, Path, int]:
        """The network, its transitions, and how many processes train it."""
        from steps_py.steps.nnet.labels import head_sizes

        request, network, lang, tree = self.request, self.request.network, self.corpus.lang, self.source.path / "tree"
        phones = len(read_symbols(lang.file("phones.txt")))
        heads = head_sizes(network.targets, self.labels, phones, inputs, self.noises)
        sizes = inputs, read_info("tree-info", tree)["num-pdfs"]
        asked = NetworkDescription(
            network.network, self.arguments, *sizes, centred, heads, network.fmllr, parameters=network.parameters
        )
        asked = replace(asked, scale=request.schedule.scale)
        given = {"model": self.source.model, "tree": tree, "lang_dir": lang.path, "device": request.device}
        made = step.run_one("network", call_by_name(_PREPARE, asked=asked, **given))
        description, on_cpu = from_json(to_json(made.value), tuple[NetworkDescription, bool])
        if self.source.subsampling > 1 and description.subsampling == 1:
            raise UserError(f"{self.source.path} has subsampled alignments, and this network has none. Give a GMM's.")
        if len(description.experts) > 1 and request.schedule.objective == "mmi":
            raise UserError("several experts are trained by cross-entropy. Leave out --objective mmi.")
        is_plain_local = self.jobs.cmd.split() == ["local"] and on_cpu
        default = min(self.jobs.nj, usable_cores(), _MOST_LOCAL_PROCESSES) if is_plain_local else 1
        say(f"train-nnet: {network.network} with {description.parameters:,} parameters")
        return description, made.folder / "final.mdl", request.schedule.processes or default

    def _publish(self, step: Step, processing: Processing, transitions: Path, description: NetworkDescription) -> None:
        step.keep(transitions)
        step.copy(self.source.path, ["tree", *(["final.mat"] if processing.matrix else [])])
        step.copy(self.request.lang, ["phones.txt"])
        processing.write_options(step.staging)
        write_atomically(step.staging / "frame_subsampling_factor", f"{description.subsampling}\n")
        chain = self.corpus.data.read_chain().moved(self.request.data, step.out)
        scorer = Stage("nnet", files={"transitions": "final.mdl", "description": DESCRIPTION, "weights": WEIGHTS})
        replace(chain, feature_stages=processing.stages(), scorer=scorer).write(step.staging)


def _channel_of_features(data: DataDir) -> int | None:
    channel = record.options.get("channel") if (record := read_record(data.path, "features")) else None
    return None if channel in (None, -1) else int(channel)


def _fbank_options(request: Request, data: DataDir) -> dict[str, Any] | None:
    """How to compute the data's features from augmented audio, if there is any."""
    if not request.augmentation.needs_audio:
        return None
    chain = data.read_chain()
    made = chain.features[0] if len(chain.features) == 1 and not chain.feature_stages else Stage("")
    if made.name != "fbank" or any(made.options[name] != value for name, value in _FIXED_FBANK.items()):
        raise UserError(
            f"augmentation from audio needs plain log filter banks. Run make-feats --type fbank on {data.path}, "
            "or leave out --noise, --speed, --warp, --reverb-share and --microphone-share."
        )
    if request.network.fmllr or request.network.normalise == "speaker":
        raise UserError("augmented utterances have no speaker statistics. Leave out --fmllr and --normalise speaker.")
    return made.options
