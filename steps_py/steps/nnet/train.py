"""train-nnet: from features and alignments to a network that decode can use."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from steps_py.console import say, warn
from steps_py.errors import UserError, require, some
from steps_py.files import converted, remove, to_json, write_atomically
from steps_py.jobs.digests import content_digest, joint_digest
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.local import usable_cores
from steps_py.jobs.output import StepOutput
from steps_py.jobs.record import read_record
from steps_py.jobs.step import Done, Step, open_step
from steps_py.jobs.task import call, call_by_name
from steps_py.kaldi import model_dir
from steps_py.kaldi.audio_digests import AudioDigests
from steps_py.kaldi.chain import Stage
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.model_dir import ModelDir, model_chain, numbered_files, read_info
from steps_py.kaldi.network_files import WEIGHTS, NetworkDescription, network_source_digest
from steps_py.kaldi.processing import Processing
from steps_py.kaldi.sources import list_audio, read_sources
from steps_py.kaldi.tables import read_symbols
from steps_py.python_source import is_importable
from steps_py.steps.frontend.noise_source import find_noises
from steps_py.steps.gmm.aligned_data import AlignedData
from steps_py.steps.gmm.alignment_tasks import AlignOptions
from steps_py.steps.gmm.network_alignment import align_with_network
from steps_py.steps.gmm.transcribed import Transcribed
from steps_py.steps.nnet.options import HybridAugmentation, HybridOptions, NetworkOptions
from steps_py.steps.training.options import EPOCH_MARK

if TYPE_CHECKING:
    from steps_py.steps.nnet.example_files import FeatureSums
    from steps_py.steps.nnet.plan import HybridPlan

_TRAIN = "steps_py.steps.nnet.training_task:train_until"
_PREPARE = "steps_py.steps.nnet.setup_tasks:prepare_network"
_MOST_LOCAL_PROCESSES = 4
_LABEL_TABLES = ("utt2uniq", "utt2noise", "utt2channel", "utt2snr")
# Augmented features are computed in torch, which has these options of compute-fbank-feats at their defaults only.
_FIXED_FBANK = {
    "use_energy": False,
    "use_log_fbank": True,
    "use_power": True,
    "snip_edges": True,
    "remove_dc_offset": True,
    "round_to_power_of_two": True,
}


@dataclass(frozen=True)
class NetworkRequest:
    data: Path
    lang: Path
    alignments: Path
    out: Path
    network: NetworkOptions
    options: HybridOptions
    augmentation: HybridAugmentation
    device: str


def train_nnet(request: NetworkRequest, jobs: Jobs) -> None:
    training = _HybridTraining(request, jobs)
    sources = [request.data, request.lang, request.alignments]
    if request.options.init:
        sources.append(request.options.init)
    output = StepOutput(request.out, "final.mdl", model_dir.STALE, sources=sources)
    settings = vars(request.network) | vars(request.options) | vars(request.augmentation)
    del settings["checkpoint_seconds"]  # it does not change the result
    if training.is_local and request.options.processes:
        # The processes wait for each other, so they must all run at once, however few the cores.
        jobs = replace(jobs, cmd=f"{jobs.cmd} --max-jobs-run {max(request.options.processes, usable_cores())}")
    with open_step("train-nnet", output, settings, training.digests(), jobs, check=training.check) as step:
        if step:
            training.run(step)


class _HybridTraining:
    def __init__(self, request: NetworkRequest, jobs: Jobs) -> None:
        self.request = request
        self.jobs = jobs
        self.is_local = jobs.cmd.split()[:1] == ["local"]
        self.corpus = Transcribed(request.data, request.lang)
        self.source = ModelDir(request.alignments)
        self.tree = self.source.path / "tree"
        self.corpus.lang.check_phones_of(self.source.path)
        cure = "Give the output of `steps-py align`, or of training a GMM on the same utterances."
        self.archives = numbered_files(self.source.path, "ali.{}.gz", cure)
        cure = "--fmllr needs the alignments of a SAT model."
        self.transforms = numbered_files(self.source.path, "trans.{}", cure) if request.network.fmllr else []
        augmentation = request.augmentation
        self.audio = read_sources(self.corpus.data) if augmentation.needs_audio else []
        self.noises = find_noises(augmentation.noise) if augmentation.noise else []
        self.rooms = list_audio(require(augmentation.rooms, "Check --rooms.").absolute()) if augmentation.rooms else []
        if augmentation.rooms and not (self.rooms and augmentation.reverb_share):
            raise UserError(f"--rooms {augmentation.rooms} needs audio files in it, and a --reverb-share above 0.")
        if not augmentation.snrs:
            raise UserError("--snrs is empty. Give the lowest and the highest SNR in dB.")

    def digests(self) -> dict[str, str]:
        request = self.request
        rooms_and_noises = list(self.rooms)
        for noise in self.noises:
            rooms_and_noises.extend(noise.files)
        digests = self.corpus.digests() | {
            "model": self.source.digest(),
            "alignments": content_digest([*self.archives, *self.transforms]),
            "audio": joint_digest(self.audio, AudioDigests(self.audio).of_all(rooms_and_noises)),
            "init": ModelDir(request.options.init).digest() if request.options.init else "",
            "labels": content_digest(request.data / name for name in _LABEL_TABLES),
        }
        if users_code := network_source_digest(request.network.network):
            digests["network"] = users_code
        return digests

    def check(self) -> None:
        from steps_py.steps.nnet.labels import read_labels

        request = self.request
        data = self.corpus.data
        module, colon, _ = request.network.network.partition(":")
        if colon and not is_importable(module) and (request.out / WEIGHTS).exists():
            # A missing module would count as an edited one, and the finished network would go for nothing.
            raise UserError(f"the module {module} is not found. Put its folder on PYTHONPATH.")
        self.corpus.check(self.source if request.network.fmllr else None)
        self.arguments = request.network.arguments
        self.fbank = _fbank_options(request, data)
        self.labels = read_labels(data, request.network.targets, request.augmentation, request.options.held_out)

    def run(self, step: Step) -> None:
        from steps_py.steps.nnet.plan import HybridPlan

        request = self.request
        data = AlignedData(step, self.corpus.lang, self.corpus.shards(step, self.jobs.nj), AlignOptions())
        data.import_alignments(self.source.path, self.archives, self.transforms, self.source.subsampling)
        if missing := data.unaligned():
            warn(f"{self.source.path} has no alignments for {some(missing)}, which are left out.")
        processing = self._store_features(data)
        inputs = self._store_inputs(step, data)
        description, transitions, on_cpu = self._prepare_network(step, len(inputs[0].value.totals))
        data.convert_alignments(self.source.model, transitions, self.tree)
        plan = HybridPlan(
            description=description,
            options=request.options,
            augmentation=request.augmentation,
            fbank=self.fbank,
            noises=self.noises,
            rooms=self.rooms,
            feature_sums=[done.value for done in inputs],
            shards=[],  # they change with each alignment
            shared=step.work / "training",
            device=request.device,
            processes=self._count_processes(on_cpu),
            on_one_host=self.is_local,
        )
        write_atomically(plan.labels_file, to_json(self.labels))
        self._train_and_realign(step, data, plan, [done.folder for done in inputs], transitions)
        step.keep_all(plan.result_folder(request.options.epochs))
        self._publish(step, processing, transitions, description)

    def _train_and_realign(
        self, step: Step, data: AlignedData, plan: "HybridPlan", input_folders: list[Path], transitions: Path
    ) -> None:
        from steps_py.steps.nnet.example_files import ShardFiles, store_targets

        epochs = plan.options.epochs
        pauses = sorted({epoch for epoch in plan.options.realign_epochs if epoch < epochs})
        subsampling = self.source.subsampling  # of the present alignments
        lang = self.corpus.lang.path
        for epoch in [*pauses, epochs]:
            calls = [call(store_targets, part.alignments, transitions, lang, subsampling) for part in data.parts]
            targets = step.run(f"targets.{epoch}", calls)
            shards = [
                ShardFiles(part.features, inputs, done.folder)
                for part, inputs, done in zip(data.parts, input_folders, targets, strict=True)
            ]
            plan = replace(plan, shards=shards)
            remove(plan.meeting_file)
            ranks = [call_by_name(_TRAIN, plan=plan, rank=rank, epoch=epoch) for rank in range(plan.processes)]
            step.run(f"train.{epoch}", ranks, epochs, EPOCH_MARK)
            if epoch < epochs:
                data.compile_graphs(self.tree, transitions)
                align_with_network(data, f"realign.{epoch}", plan.result_folder(epoch), transitions, plan.device)
                subsampling = plan.description.subsampling

    def _store_features(self, data: AlignedData) -> Processing:
        network = self.request.network
        plain = Processing("" if network.normalise == "speaker" else "--norm-means=false", "--delta-order=0")
        processing = self.source.processing if network.fmllr else plain
        data.store_features(processing)
        if network.fmllr and not data.apply_imported_transforms():
            raise UserError(f"{self.source.path} has no transforms for some speakers. Align {self.request.data} first.")
        return processing

    def _store_inputs(self, step: Step, data: AlignedData) -> list[Done["FeatureSums"]]:
        from steps_py.steps.nnet.example_files import store_inputs

        rate = int(self.fbank["sample_frequency"]) if self.fbank else 0
        channel = _channel_of_features(self.corpus.data)
        calls = []
        for part in data.parts:
            utterances = set(part.shard.utterances)
            audio = [source for source in self.audio if source.utterance in utterances]
            calls.append(call(store_inputs, part.features, self.request.network.is_centred, audio, rate, channel))
        return step.run("inputs", calls)

    def _prepare_network(self, step: Step, inputs: int) -> tuple[NetworkDescription, Path, bool]:
        """The network, its transitions, and whether the jobs run it on a CPU."""
        from steps_py.steps.nnet.labels import head_sizes

        request = self.request
        network = request.network
        lang = self.corpus.lang
        phones = len(read_symbols(lang.file("phones.txt")))
        asked = NetworkDescription(
            network=network.network,
            options=self.arguments,
            inputs=inputs,
            outputs=read_info("tree-info", self.tree)["num-pdfs"],
            centred=network.is_centred,
            heads=head_sizes(network.targets, self.labels, phones, inputs, self.noises),
            fmllr=network.fmllr,
            parameters=network.parameters,
            scale=request.options.scale,
        )
        task = call_by_name(
            _PREPARE, asked=asked, model=self.source.model, tree=self.tree, lang_dir=lang.path, device=request.device
        )
        made = step.run_one("network", task)
        description, on_cpu = converted(made.value, tuple[NetworkDescription, bool])
        if self.source.subsampling > 1 and description.subsampling == 1:
            raise UserError(f"{self.source.path} has subsampled alignments, and this network has none. Give a GMM's.")
        if len(description.experts) > 1 and request.options.objective == "mmi":
            raise UserError("several experts are trained by cross-entropy. Leave out --objective mmi.")
        say(f"train-nnet: {network.network} with {description.parameters:,} parameters")
        return description, made.folder / "final.mdl", on_cpu

    def _count_processes(self, on_cpu: bool) -> int:
        if self.request.options.processes:
            return self.request.options.processes
        if on_cpu and self.jobs.cmd.split() == ["local"]:
            return min(self.jobs.nj, usable_cores(), _MOST_LOCAL_PROCESSES)
        return 1

    def _publish(self, step: Step, processing: Processing, transitions: Path, description: NetworkDescription) -> None:
        step.keep(transitions)
        step.copy(self.source.path, ["tree", "final.mat"] if processing.matrix else ["tree"])
        step.copy(self.request.lang, ["phones.txt"])
        processing.write_options(step.staging)
        write_atomically(step.staging / "frame_subsampling_factor", f"{description.subsampling}\n")
        model_chain(self.corpus.data, "network").write(step.staging, seen_from=step.out)


def _channel_of_features(data: DataDir) -> int | None:
    record = read_record(data.path, "features")
    channel = record.options.get("channel") if record else None
    return None if channel in (None, -1) else int(channel)


def _fbank_options(request: NetworkRequest, data: DataDir) -> dict[str, Any] | None:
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
