"""Where tests compute: on a GPU too, where torch finds one."""

import pytest
import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
# "cpu:0" is the CPU by another name, which takes the GPU's path through buckets and batches of items.
DEVICES = pytest.mark.parametrize("device", ["cpu:0", *(["cuda"] if torch.cuda.is_available() else [])])
