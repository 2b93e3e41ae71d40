import pytest
import torch

from dmmt.nn.transformer import attend, padding_mask

PRESENT = torch.arange(9) < torch.tensor([[9], [4]])


@pytest.mark.parametrize(
    "masking", [{}, {"causal": True}, {"mask": padding_mask(PRESENT)}], ids=["all", "causal", "padded"]
)
def test_training_in_bf16_gives_the_outputs_and_gradients_of_fp32(masking):
    inputs = torch.randn(3, 2, 4, 9, 16, generator=torch.Generator().manual_seed(0))
    results = []
    for dtype in (torch.float32, torch.bfloat16):
        own = inputs.to(dtype).clone().requires_grad_()
        (outputs := attend(*own, **masking)).sin().sum().backward()
        results.append([outputs.float(), own.grad.float()])
    torch.testing.assert_close(*results, atol=0.06, rtol=0.03)
