"""For gpu-check. A comment "@name" marks a line that it looks for."""

import json

import torch

a = torch.rand(8192, 8192, device="cuda")
product = a @ a
start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
start.record()
for _ in range(10):
    torch.matmul(a, a, out=product)  # @matmul
stop.record()
for _ in range(7):
    product.relu_()  # @relu
torch.cuda.synchronize()
print(json.dumps({"event_ms": start.elapsed_time(stop)}))
