"""The class that runs each stage of a chain, by the stage's name. A new kind of stage is one file and one line here."""

from steps_py.recognition.features.options import KINDS
from steps_py.recognition.front_ends.front_end import FRONT_ENDS

_HERE = "steps_py.recognition"

STAGES = {
    # Front ends
    **dict.fromkeys(FRONT_ENDS, f"{_HERE}.front_ends.stage:FrontEndStage"),
    # Sources of features
    **dict.fromkeys(KINDS, f"{_HERE}.features.extraction:Extractor"),
    "stored": f"{_HERE}.features.streams:StoredFeatures",
    "paste": f"{_HERE}.features.streams:PastedFeatures",
    "nnet": f"{_HERE}.features.from_networks:NetworkOutputs",
    "tandem": f"{_HERE}.features.from_networks:TandemFeatures",
    # Stages on features
    "compensate": f"{_HERE}.features.compensation:Compensation",
    "cmvn": f"{_HERE}.features.processing:Normalisation",
    "deltas": f"{_HERE}.features.processing:Deltas",
    "splice": f"{_HERE}.features.processing:Splicing",
    "transform": f"{_HERE}.features.processing:Projection",
    # Speakers' transforms
    "fmllr": f"{_HERE}.speaker_transforms:Fmllr",
    "transforms-of": f"{_HERE}.speaker_transforms:TransformsOfAnotherChain",
    "stored-transforms": f"{_HERE}.speaker_transforms:StoredTransforms",
    # Scorers
    "gmm": f"{_HERE}.scorers.gmm:GmmScorer",
    "gmm-in-noise": f"{_HERE}.scorers.gmm_in_noise:GmmInNoise",
    "missing-data": f"{_HERE}.scorers.gmm_in_noise:MissingDataScorer",
    "adapting-gmm": f"{_HERE}.scorers.adapted_gmm:AdaptingGmm",
    "adapted-gmm": f"{_HERE}.scorers.adapted_gmm:AdaptedGmm",
    "network": f"{_HERE}.scorers.network:NetworkScorer",
    "nnet3": f"{_HERE}.scorers.nnet3:Nnet3Scorer",
    "posteriors": f"{_HERE}.scorers.posteriors:CombinedPosteriors",
    # Decoders
    "latgen": f"{_HERE}.search:SearchInOneGraph",
    "lattices": f"{_HERE}.second_pass:SearchInLattices",
    "stored-graphs": f"{_HERE}.second_pass:SearchInStoredGraphs",
    **dict.fromkeys(("map", "rover", "mbr"), f"{_HERE}.combination:Combination"),
    # Passes over lattices
    "rescore": f"{_HERE}.passes:Rescoring",
}
