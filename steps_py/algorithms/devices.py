"""Choosing where, and how precisely, torch computes."""

import os

import torch

from steps_py.errors import UserError
from steps_py.options import JOB_POSITION_VARIABLE


def open_device(name: str, rank: int | None = None) -> torch.device:
    """`auto` is a GPU if there is one. Jobs take the visible GPUs in turn, by their `rank` if they have one."""
    if rank is None:
        rank = int(os.environ.get(JOB_POSITION_VARIABLE, 0))
    kind = name
    if name == "auto":
        kind = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(kind)
        if device.type == "cuda" and device.index is None:
            device = torch.device("cuda", rank % max(1, torch.cuda.device_count()))
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise UserError(f"--device {name} cannot be used ({cause}). Use cpu, cuda or cuda:N.") from None
    if device.type == "cuda":
        torch.cuda.set_device(device)
    # Weights that decay towards zero would otherwise slow a CPU down many times.
    torch.set_flush_denormal(True)
    return device


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    capabilities = torch.cpu.get_capabilities()
    return device.type == "cpu" and bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
