"""pb_bss as a front end: a two-class cACGMM started from the lead-in, 20 iterations, and Souden's MVDR."""

import sys
from pathlib import Path

import numpy as np
import soundfile
from pb_bss.distribution import CACGMMTrainer
from pb_bss.extraction import beamformer
from scipy import signal

FRAMES = {"nperseg": 1024, "noverlap": 768}


def enhance(samples: np.ndarray, lead_in: int) -> np.ndarray:
    spectrum = signal.stft(samples.T, **FRAMES)[2].transpose(1, 0, 2)
    start = np.full((len(spectrum), 2, spectrum.shape[2]), 0.5)
    start[..., : lead_in // 256] = [[1e-3], [1 - 1e-3]]
    masks = CACGMMTrainer().fit_predict(spectrum.swapaxes(1, 2), initialization=start, iterations=20)
    speech, noise = (beamformer.get_power_spectral_density_matrix(spectrum, masks[:, k]) for k in range(2))
    output = beamformer.apply_beamforming_vector(beamformer.get_mvdr_vector_souden(speech, noise), spectrum)
    return signal.istft(output, **FRAMES)[1][lead_in : len(samples)]


# Each line of the list is an input, an output and the lead-in's seconds, with tabs between them.
for line in Path(sys.argv[1]).read_text().splitlines():
    source, target, seconds = line.split("\t")
    recording, rate = soundfile.read(source)
    soundfile.write(target, enhance(recording, round(float(seconds) * rate)).clip(-1, 1), rate)
