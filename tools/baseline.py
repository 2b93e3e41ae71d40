"""The paper's network done the authors' way: stock fp32 layers, every bin a token, full padding, no cache.

Written from their published description, with their parameter names, as the yardstick for the benchmarks and as an
independent check of the `paper` preset.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from dmmt.files.errors import UserError
from dmmt.model.codec import Codec, collate
from dmmt.model.config import PRESETS, ModelConfig
from dmmt.nn.transformer import sinusoids
from dmmt.shards.sample import Sample
from dmmt.smiles.tokens import END, PAD, START, Vocabulary

CODEC = Codec(ModelConfig(**PRESETS["paper"]), Vocabulary())
_BRANCHES = {"src": "r", "ms": "ms", "ir": "ir", "nmr": "nmr"}


class _Input(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.token_emb = nn.Embedding(590, 256)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.token_emb(tokens) + sinusoids(torch.arange(tokens.size(1), device=tokens.device), 256)


class Baseline(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tgt_input = _Input()
        for name in _BRANCHES:
            depth = 4 if name == "src" else 2
            encoder = nn.TransformerEncoderLayer(256, 8, 2048, layer_norm_eps=1e-6, batch_first=True)
            decoder = nn.TransformerDecoderLayer(256, 8, 2048, layer_norm_eps=1e-6, batch_first=True)
            self.add_module(f"{name}_input", _Input())
            self.add_module(f"{name}_encoder", nn.TransformerEncoder(encoder, depth, enable_nested_tensor=False))
            self.add_module(f"{name}_decoder", nn.TransformerDecoder(decoder, depth))
            self.add_module(f"{name}_classifier", nn.Linear(256, 288))
        self.ded_classifier = nn.Linear(4 * 288, 288)

    def encode(self, batch: dict[str, Tensor]) -> dict[str, tuple[Tensor, Tensor | None]]:
        memories = {}
        for name, key in _BRANCHES.items():
            padding = batch[key] == PAD if name == "src" else None
            embedded = self.get_submodule(f"{name}_input")(batch[key])
            memories[name] = self.get_submodule(f"{name}_encoder")(embedded, src_key_padding_mask=padding), padding
        return memories

    def decode(self, memories: dict[str, tuple[Tensor, Tensor | None]], tokens: Tensor) -> Tensor:
        causal = nn.Transformer.generate_square_subsequent_mask(tokens.size(1), tokens.device)
        embedded, logits, rows = self.tgt_input(tokens), [], len(tokens)
        for name, (memory, padding) in memories.items():
            padding = None if padding is None else padding.expand(rows, -1)
            decoder = self.get_submodule(f"{name}_decoder")
            hidden = decoder(embedded, memory.expand(rows, -1, -1), causal, memory_key_padding_mask=padding)
            logits.append(self.get_submodule(f"{name}_classifier")(hidden))
        return self.ded_classifier(torch.cat(logits, dim=-1))

    def loss(self, batch: dict[str, Tensor]) -> Tensor:
        logits = self.decode(self.encode(batch), batch["target"][:, :-1])
        return functional.cross_entropy(logits.flatten(0, 1), batch["target"][:, 1:].flatten(), ignore_index=PAD)

    @torch.inference_mode()
    def beam_search(self, batch: dict[str, Tensor], steps: int, beam: int = 5) -> Tensor:
        """One reaction. It takes `steps` steps, whatever the weights, so an untrained network costs the right time."""
        memories, device = self.encode(batch), batch["r"].device
        tokens, scores = torch.full((1, 1), START, device=device), torch.zeros(1, device=device)
        for _ in range(steps):
            candidates = scores[:, None] + self.decode(memories, tokens)[:, -1].log_softmax(-1)
            candidates[:, END] = -torch.inf
            scores, best = candidates.flatten().topk(beam)
            tokens = torch.cat([tokens[best // 288], best[:, None] % 288], dim=1)
        return tokens


def padded_batch(samples: Sequence[Sample], device: torch.device) -> dict[str, Tensor]:
    batch = collate([CODEC.encode(sample) | {"target": CODEC.encode_target(sample)} for sample in samples])
    for name, length in (("r", 276), ("target", 67)):
        batch[name] = functional.pad(batch[name], (0, length - batch[name].size(1)))
    return {name: tensor.to(device) for name, tensor in batch.items()}


def fits_paper(sample: Sample) -> bool:
    try:
        CODEC.encode(sample)
        return len(CODEC.encode_target(sample)) <= 67
    except UserError:
        return False
