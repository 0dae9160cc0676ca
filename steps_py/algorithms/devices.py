"""Choosing where, and how precisely, torch computes."""

import torch

from steps_py.errors import UserError


def open_device(name: str, rank: int = 0) -> torch.device:
    """`auto` is a GPU if there is one. Processes of different `rank` take the visible GPUs in turn."""
    try:
        device = torch.device(("cuda" if torch.cuda.is_available() else "cpu") if name == "auto" else name)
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
    return device.type == "cpu" and any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))
