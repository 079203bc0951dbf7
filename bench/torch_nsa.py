"""NSA as a PyTorch user writes it. A script, so that it can run under another Python.

Takes a .npy file that holds the two clouds, and prints the value, seconds and peak bytes as JSON.
"""

import json
import resource
import sys
import time

import numpy as np
import torch

x, y = torch.from_numpy(np.load(sys.argv[1]))
start = time.perf_counter()
x, y = x / x.norm(dim=1).max(), y / y.norm(dim=1).max()
value = (torch.cdist(x, x) - torch.cdist(y, y)).abs_().mean().item()
seconds = time.perf_counter() - start
print(json.dumps([value, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024]))
