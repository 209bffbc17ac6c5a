"""PyTorch's operations have their Python lines, and its NVTX ranges are regions."""

import json

import torch

a = torch.rand(4096, 4096, device="cuda")  # @memory pools=1 count=1+
product = a @ a
start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
start.record()
torch.cuda.nvtx.range_push("products")  # @region name=products ms=products
for _ in range(20):
    torch.matmul(a, a, out=product)  # @kernel calls=20+ ms=products
torch.cuda.nvtx.range_pop()
stop.record()
for _ in range(7):
    product.relu_()  # @kernel calls=7
product[0].cpu()  # @copy calls=1 bytes=16384
print(json.dumps({"products": start.elapsed_time(stop)}))
