"""Recent samples, kept on the training device, for a model that is far quicker than its loader."""

import torch

from pitchspot.training.parallel import Batch

GPU_SHARE = 0.3  # of its memory
CPU_BYTES = 2**30


class Pool:
    def __init__(self, draws: int) -> None:
        self._draws, self._taken = draws, 0
        self._kept: Batch = {}

    @torch.compiler.disable
    def exchange(self, new: Batch) -> Batch:
        """Put `new` samples in the place of the oldest, and draw from all at random."""
        count, device = next((len(value), value.device) for value in new.values())
        if not self._kept:
            room = CPU_BYTES
            if device.type == "cuda":
                room = int(GPU_SHARE * torch.cuda.get_device_properties(device).total_memory)
            self._size = max(room // sum(value[0].nbytes for value in new.values()), count)
            self._kept = {key: value.new_empty(self._size, *value.shape[1:]) for key, value in new.items()}
        places = torch.arange(self._taken, self._taken + count, device=device) % self._size
        self._taken += count
        drawn = torch.randint(min(self._taken, self._size), (self._draws,), device=device)
        return {key: kept.index_copy_(0, places, new[key])[drawn] for key, kept in self._kept.items()}
