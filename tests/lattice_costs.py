"""How well a decode's model fits the audio. Unlike the WER of a few words, this shows any adaptation plainly."""

from steps_py.kaldi.programs import gunzipped, output_of


def acoustic_cost(decode):
    """The negative log-likelihood of the best paths, for each frame."""
    lattices = f"ark:{gunzipped(*sorted(decode.glob('lat.*.gz')))}"
    best_paths = ["lattice-1best", "--acoustic-scale=0.1", lattices, "ark:-"]
    alignments = output_of(best_paths, ["nbest-to-linear", "ark:-", "ark,t:-"])
    costs = output_of(best_paths, ["nbest-to-linear", "ark:-", *["ark:/dev/null"] * 3, "ark,t:-"])
    frames = sum(len(line.split()) - 1 for line in alignments.splitlines())
    return sum(float(line.split()[1]) for line in costs.splitlines()) / frames
