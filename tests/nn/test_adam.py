import torch

from dmmt.nn.adam import Adam


def test_it_steps_as_torchs_own_class_does():
    ours, theirs = (torch.linspace(-1, 1, 12).view(3, 4).clone().requires_grad_() for _ in range(2))
    optimiser, stock = Adam([ours], (0.8, 0.95), 0.2), torch.optim.AdamW([theirs], 0.1, (0.8, 0.95), weight_decay=0.2)
    for _ in range(5):
        optimiser.descend((ours.T @ ours).sin().sum(), 0.1)
        stock.zero_grad()
        (theirs.T @ theirs).sin().sum().backward()
        stock.step()
    torch.testing.assert_close(ours, theirs)
