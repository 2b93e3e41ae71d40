"""The network's settings, and the presets."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from dmmt.files.settings import require
from dmmt.model import formula
from dmmt.nn.transformer import Shape
from dmmt.spectra import paper
from dmmt.spectra.techniques import TECHNIQUES

REACTANTS, FORMULA = "r", "formula"
PAPER_INPUTS = (REACTANTS, *paper.INPUTS)
ALL_INPUTS = (REACTANTS, *TECHNIQUES, FORMULA)


def parse_inputs(text: str) -> str:
    """In the order in which the deduction layer takes them."""
    names = {name.strip().lower() for name in text.replace("+", ",").split(",")}
    require(names <= set(ALL_INPUTS), f"inputs '{text}' must be among {', '.join(ALL_INPUTS)}, joined by commas")
    return ",".join(name for name in ALL_INPUTS if name in names)


@dataclass(frozen=True, kw_only=True)
class ModelConfig:
    """The defaults are the `base` preset."""

    inputs: str = ",".join(PAPER_INPUTS)
    """Any of r (reactants), ms, ir, nmr, c13, soft_ms and formula."""
    coupling: Literal["linear", "additive", "joint"] = "linear"
    """A transformer per input, joined by the deduction layer or by a sum; or one transformer for all inputs."""
    deduce_from: Literal["logits", "probabilities"] = "logits"
    """What the branches hand to the deduction layer."""
    encoding: Literal["compact", "paper"] = "compact"
    """Peaks, patches and atom environments; or the paper's bare tokens, one for every spectrum bin."""
    width: int = 256
    heads: int = 4
    encoder_layers: int = 6
    decoder_layers: int = 3
    feedforward: int = 1024
    spectrum_encoder_layers: int = 5
    spectrum_decoder_layers: int = 1
    spectrum_feedforward: int = 1792
    decoder_feedforward: int = 512
    """Of every decoder. Beam search runs these once for each beam, so they are kept light."""
    pre_norm: bool = True
    dropout: float = 0.0
    copy_head: bool = True
    """Point into the reactants' tokens as well as choosing from the vocabulary."""
    mass_hints: bool = True
    """Set the molecular ion and the proton count against each reactant, and against what has been written."""
    proton_hints: bool = False
    """With `mass_hints`: set protons against pairs of reactants and what is written, and count aromatic ones apart."""
    signal_details: bool = False
    """Read all that a technique's tokens hold, such as a 1H list's solvent and ranges, and not only the basics."""
    aligned_targets: bool = True
    """Learn products in the reactants' atom order, not the canonical one."""
    separator: bool = True
    """Whether `>` stands between reactants and reagents. The shards decide, unless it is set."""
    stereo: bool = False
    """Whether SMILES keep their stereochemistry. The shards decide."""
    standard_forms: bool = False
    """Whether molecules are in one standard tautomer, without their salts. The shards decide."""
    max_source_tokens: int = 512
    max_target_tokens: int = 256
    """With the start and end tokens."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "inputs", parse_inputs(self.inputs))
        sizes = [value for value in vars(self).values() if type(value) is int]
        require(min(sizes) > 0, "the model's sizes must be positive")
        require(self.width % (2 * self.heads) == 0, "width must be a multiple of twice the number of heads")
        require(0 <= self.dropout < 1, "dropout must be from 0 to below 1")
        require(self.encoding == "compact" or not (self.copy_head or self.mass_hints), _NEEDS_COMPACT)
        binned = set(self.input_names) <= set(PAPER_INPUTS)
        require(self.encoding == "compact" or binned, f"encoding=paper has bins only for {', '.join(PAPER_INPUTS)}")

    @cached_property
    def input_names(self) -> list[str]:
        return self.inputs.split(",")

    @cached_property
    def spectra(self) -> list[str]:
        return [name for name in self.input_names if name in TECHNIQUES]

    @property
    def has_reactants(self) -> bool:
        return REACTANTS in self.input_names

    @property
    def copies(self) -> bool:
        return self.copy_head and self.has_reactants

    @property
    def counts_protons(self) -> bool:
        return self.mass_hints and self.proton_hints

    @property
    def reads_formula(self) -> bool:
        return FORMULA in self.input_names

    @property
    def counts_atoms(self) -> bool:
        return self.mass_hints and self.reads_formula

    def token_features(self, name: str) -> int:
        """Of each token of a spectrum or of the formula."""
        if name == FORMULA:
            return formula.TOKEN_FEATURES
        return TECHNIQUES[name].token_features if self.signal_details else TECHNIQUES[name].first_token_features

    def stacks(self, branch: str) -> tuple[tuple[Shape, int], tuple[Shape, int]]:
        """The layers' shape and the depth of a branch's encoder, and of its decoder."""
        feedforward, encoder, decoder = self.feedforward, self.encoder_layers, self.decoder_layers
        if branch in TECHNIQUES or branch == FORMULA:
            feedforward, encoder = self.spectrum_feedforward, self.spectrum_encoder_layers
            decoder = self.spectrum_decoder_layers
        shape = Shape(self.width, self.heads, feedforward, self.pre_norm, self.dropout)
        return (shape, encoder), (replace(shape, feedforward=self.decoder_feedforward), decoder)


_NEEDS_COMPACT = "copy_head and mass_hints need encoding=compact"

PRESETS: dict[str, dict[str, Any]] = {
    "base": {},
    "small": {
        "coupling": "joint",
        "width": 128,
        "encoder_layers": 4,
        "feedforward": 384,
        "decoder_feedforward": 384,
        "proton_hints": True,
    },
    "medium": {
        "inputs": "r,ms,ir,nmr,c13,soft_ms,formula",
        "coupling": "joint",
        "decoder_feedforward": 768,
        "proton_hints": True,
        "signal_details": True,
    },
    "paper": {
        "encoding": "paper",
        "heads": 8,
        "decoder_feedforward": 2048,
        "encoder_layers": 4,
        "decoder_layers": 4,
        "feedforward": 2048,
        "spectrum_encoder_layers": 2,
        "spectrum_decoder_layers": 2,
        "spectrum_feedforward": 2048,
        "pre_norm": False,
        "dropout": 0.1,
        "copy_head": False,
        "mass_hints": False,
        "aligned_targets": False,
        "max_source_tokens": 276,
        "max_target_tokens": 67,
    },
}
