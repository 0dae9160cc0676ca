"""The options of make-feats. Names and defaults are those of Kaldi's programs, so their conf files work."""

from dataclasses import asdict, dataclass
from typing import Literal

from steps_py.errors import UserError
from steps_py.kaldi.chain import Stage
from steps_py.options import option

# What only some types take, with each type's default.
_BY_TYPE: dict[str, dict[str, object]] = {
    "mfcc": {"use_energy": True, "num_ceps": 13, "cepstral_lifter": 22},
    "fbank": {"use_energy": False, "use_log_fbank": True, "use_power": True},
    "plp": {
        **{"use_energy": True, "num_ceps": 13, "cepstral_lifter": 22},
        **{"lpc_order": 12, "compress_factor": 0.33333, "cepstral_scale": 1.0},
    },
}


@dataclass(frozen=True)
class FeatureOptions:
    type: Literal["mfcc", "fbank", "plp"] = option("mfcc", "Kind of features.")
    sample_frequency: int = option(16000, "Rate in Hz; audio at another rate is resampled.", low=1000)
    channel: int | None = option(None, "Channel of multi-channel audio, from 0.", low=-1)
    dither: float = option(1.0, "Standard deviation of noise added to 16-bit samples, seeded by the utterance.", low=0)
    frame_length: float = option(25.0, "In ms.", low=1)
    frame_shift: float = option(10.0, "In ms.", low=1)
    window_type: Literal["povey", "hamming", "hanning", "rectangular", "sine", "blackman"] = option("povey", "Window.")
    preemphasis_coefficient: float = option(0.97, "Pre-emphasis.", low=0, high=1)
    remove_dc_offset: bool = option(True, "Subtract each frame's mean.")
    round_to_power_of_two: bool = option(True, "Pad frames for the FFT.")
    snip_edges: bool = option(True, "Use only frames that fit within the audio.")
    num_mel_bins: int = option(23, "Mel bands.", low=3)
    low_freq: float = option(20.0, "Lower edge of the Mel bank in Hz.", low=0)
    high_freq: float = option(0.0, "Upper edge in Hz; 0 or less counts from half the rate.")
    use_energy: bool | None = option(None, "Log energy in place of C0 (default: true), or beside fbank (false).")
    energy_floor: float = option(0.0, "Floor on the energy.", low=0)
    raw_energy: bool = option(True, "Take the energy before pre-emphasis and windowing.")
    htk_compat: bool = option(False, "Put energy or C0 last.")
    num_ceps: int | None = option(None, "mfcc, plp: cepstra, C0 included (13).", low=1)
    cepstral_lifter: int | None = option(None, "mfcc, plp: lifter (22).", low=0)
    use_log_fbank: bool | None = option(None, "fbank: take the logarithm (true).")
    use_power: bool | None = option(None, "fbank: power rather than magnitude (true).")
    lpc_order: int | None = option(None, "plp: order of the all-pole model (12).", low=1)
    compress_factor: float | None = option(None, "plp: loudness exponent (0.33333).")
    cepstral_scale: float | None = option(None, "plp: scale of the cepstra (1).")
    allow_downsample: bool = option(True, "Take audio of a higher rate.")
    allow_upsample: bool = option(True, "Take audio of a lower rate.")
    compress: bool = option(True, "Store one byte for each value, as upstream does.")

    def stage(self) -> Stage:
        """What a model must match: the options of Kaldi's program, without those about input and storage."""
        options = asdict(self)
        for name in ("type", "channel", "dither", "allow_downsample", "allow_upsample", "compress"):
            del options[name]
        own = _BY_TYPE[self.type]
        for name in {name for defaults in _BY_TYPE.values() for name in defaults}:
            value = options.pop(name)
            if value is not None and name not in own:
                raise UserError(f"--{name.replace('_', '-')} does not apply to --type {self.type}. Leave it out.")
            if name in own:
                options[name] = own[name] if value is None else value
        return Stage(self.type, dict(sorted(options.items())))
