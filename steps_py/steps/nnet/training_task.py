"""The task that trains a hybrid, as one of any number of processes: it gives the loop a model, batches and a loss."""

from pathlib import Path

import numpy as np
import torch

from steps_py.algorithms.devices import open_device
from steps_py.algorithms.nnet.hybrid_loss import HybridLoss, Mmi
from steps_py.algorithms.nnet.mmi import denominator_graph
from steps_py.algorithms.nnet.model import AcousticModel
from steps_py.algorithms.nnet.networks import NETWORKS
from steps_py.files import write_delimited, write_json
from steps_py.kaldi.network_files import DESCRIPTION, WEIGHTS
from steps_py.recognition.scorers.stored_model import build_model, load_weights, save_weights
from steps_py.steps.nnet.batches import HybridBatches
from steps_py.steps.nnet.examples import ExampleStore
from steps_py.steps.nnet.plan import HybridPlan
from steps_py.steps.training.loop import TrainingLoop
from steps_py.steps.training.processes import TrainingProcess

CURVE = "learning_curve.tsv"


def train_until(folder: Path, plan: HybridPlan, rank: int, epoch: int) -> None:
    """Carry on from the checkpoint, and leave the best model so far in the plan's result folder."""
    result = plan.result_folder(epoch)
    if (result / DESCRIPTION).exists():
        return  # this process alone was interrupted after the end, and would wait for the others in vain
    process = TrainingProcess(open_device(plan.device, rank), rank, plan.processes)
    store = ExampleStore(plan.shards, plan.description.inputs)
    batches = HybridBatches(plan, store, rank)
    model = _first_model(plan, store).to(process.device)
    loop = TrainingLoop(model, batches, _loss(plan, store, model), plan.options, process, plan.checkpoint)
    with process.joined(plan.meeting_file, plan.on_one_host):
        loop.run(epoch, is_static=plan.description.network in NETWORKS)
        if process.is_first:
            save_weights(loop.best, result / WEIGHTS)
            write_delimited(result / CURVE, loop.progress.curve)
            write_json(result / DESCRIPTION, plan.description)


def _first_model(plan: HybridPlan, store: ExampleStore) -> AcousticModel:
    """The model of --init, or random weights with the data's own normalisation and priors."""
    torch.manual_seed(plan.options.seed)
    model = build_model(plan.description)
    if plan.options.init:
        load_weights(model, plan.options.init)
        return model
    frames = sum(shard.frames for shard in plan.feature_sums)
    mean = np.sum([shard.totals for shard in plan.feature_sums], axis=0) / frames
    mean_square = np.sum([shard.squares for shard in plan.feature_sums], axis=0) / frames
    deviation = np.sqrt(np.maximum(mean_square - mean**2, 1e-8))
    log_priors = store.log_priors(plan.description.outputs, plan.description.subsampling)
    model.mean.copy_(torch.from_numpy(mean))
    model.deviation.copy_(torch.from_numpy(deviation))
    model.log_priors.copy_(torch.from_numpy(log_priors))
    return model


def _loss(plan: HybridPlan, store: ExampleStore, model: AcousticModel) -> HybridLoss:
    options = plan.options
    mmi = None
    if options.objective == "mmi":
        denominator = denominator_graph(store.successions, plan.description.outputs, options.lm_weight)
        mmi = Mmi(denominator, model.log_priors, model.subsampling, options.mmi_from, options.ce_weight)
    usual_outputs = plan.frames_per_process / model.subsampling
    return HybridLoss(usual_outputs, options.auxiliary_weight, mmi, options.epochs)
