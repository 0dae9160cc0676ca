"""The processes that train one model together, each on its share of every batch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import distributed

T = TypeVar("T")


@dataclass(frozen=True)
class TrainingProcess:
    device: torch.device
    rank: int = 0
    count: int = 1  # of all the processes

    @property
    def is_first(self) -> bool:
        """The first process alone writes files."""
        return self.rank == 0

    @contextmanager
    def joined(self, meeting_file: Path, on_one_host: bool) -> Iterator[None]:
        """Connect to the others. They find each other through a file, so that no address has to be known."""
        if self.count == 1:
            yield
            return
        if on_one_host and Path("/sys/class/net/lo").exists():
            # Gloo would look up the host's name, which many laptops and containers cannot resolve.
            os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
        store = distributed.FileStore(str(meeting_file), self.count)  # type: ignore[attr-defined]
        backend = "nccl" if self.device.type == "cuda" else "gloo"
        distributed.init_process_group(backend, store=store, rank=self.rank, world_size=self.count)
        try:
            yield
            distributed.barrier()
        finally:
            distributed.destroy_process_group()

    def gather(self, value: T) -> list[T]:
        """Every process's value. All of them must call this at the same point."""
        if self.count == 1:
            return [value]
        values: list[Any] = [None] * self.count
        distributed.all_gather_object(values, value)
        return values
