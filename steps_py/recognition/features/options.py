"""The options of make-feats. Names and defaults are those of Kaldi's programs, so their conf files work."""

import math
from dataclasses import asdict, dataclass
from typing import Literal, get_args

from steps_py.errors import UserError
from steps_py.kaldi.audio_limits import HIGHEST_RATE, LOWEST_RATE
from steps_py.kaldi.chain import READING_OPTIONS, Stage
from steps_py.options import option

Kind = Literal["mfcc", "fbank", "plp", "rasta-plp", "jrasta-plp", "msg", "cube-root"]
KINDS = get_args(Kind)
# All that features from critical bands share with Kaldi's.
_FRAMING = ("sample_frequency", "frame_length", "frame_shift")
# These shape a data directory's own warp factors, which a model need not share.
_WARP_SHAPE = ("vtln_low", "vtln_high")
# What only some types take, with each type's default.
_BY_TYPE: dict[str, dict[str, object]] = {
    "mfcc": {"use_energy": True, "num_ceps": 13, "cepstral_lifter": 22},
    "fbank": {"use_energy": False, "use_log_fbank": True, "use_power": True},
    "plp": {
        "use_energy": True,
        "num_ceps": 13,
        "cepstral_lifter": 22,
        "lpc_order": 12,
        "compress_factor": 0.33333,
        "cepstral_scale": 1.0,
    },
}


@dataclass(frozen=True)
class FeatureOptions:
    type: Kind = option("mfcc", "Kind of features.")
    sub_bands: int | None = option(
        None, "plp, rasta-plp, jrasta-plp, msg: this many bands, side by side.", low=2, high=7
    )
    jah: float | None = option(None, "jrasta-plp: J, for powers of 16-bit samples (1e-6).", low=1e-15)
    sample_frequency: int = option(
        16000, "Rate in Hz; audio at another rate is resampled.", low=LOWEST_RATE, high=HIGHEST_RATE
    )
    channel: int | None = option(None, "Channel of multi-channel audio, from 0 (default: the one with speech).", low=-1)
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
    vtln_low: float | None = option(None, "With spk2warp or utt2warp: lower bend of the warp in Hz (100).")
    vtln_high: float | None = option(None, "Upper bend in Hz; below 0 it counts from half the rate (-500).")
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

    @property
    def is_kaldis(self) -> bool:
        return self.type in _BY_TYPE and not (self.type == "plp" and self.sub_bands)

    def stage(self) -> Stage:
        """What a model must match: the options of Kaldi's program, without those about input and storage."""
        own_defaults = _BY_TYPE[self.type] if self.is_kaldis else self._auditory_defaults()
        options = {}
        for name, value in sorted(asdict(self).items()):
            if name in ("type", *READING_OPTIONS) or (name in _WARP_SHAPE and self.is_kaldis):
                continue
            default = getattr(FeatureOptions, name)
            is_common = default is not None and (self.is_kaldis or name in _FRAMING)
            if name in own_defaults:
                options[name] = own_defaults[name] if value is None else value
            elif is_common:
                options[name] = value
            elif value != default:
                flag = "--" + name.replace("_", "-")
                raise UserError(f"{flag} does not apply to these {self.type} features. Leave it out.")
        return Stage(self.type, options)

    def entry(self) -> Stage:
        """All that it takes to make the same features again."""
        reading = {name: getattr(self, name) for name in READING_OPTIONS}
        return Stage(self.type, self.stage().options | reading | self.warp_shape())

    def warp_shape(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in _WARP_SHAPE if getattr(self, name) is not None}

    def _auditory_defaults(self) -> dict[str, object]:
        defaults: dict[str, object] = {}
        if self.type != "cube-root":
            defaults["sub_bands"] = 0
        if self.type == "jrasta-plp":
            defaults["jah"] = 1e-6
        if self.type.endswith("plp"):
            order = self._all_pole_order()
            defaults |= {"lpc_order": order, "num_ceps": order + 1}
        return defaults

    def _all_pole_order(self) -> int:
        bands = math.ceil(6 * math.asinh(self.sample_frequency / 1200)) + 1  # one for each Bark up to half the rate
        narrowest = (bands - 3) // self.sub_bands + 2 if self.sub_bands else bands
        order = self.lpc_order or (3 if self.sub_bands else min(12, bands - 1))
        if order >= narrowest:
            raise UserError(f"the bands are too narrow for a model of order {order}. Lower --lpc-order or --sub-bands.")
        return order
