"""Samples to the tensors that a network takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dmmt.files.errors import UserError
from dmmt.model.config import REACTANTS, ModelConfig
from dmmt.model.source_features import source_features
from dmmt.shards.sample import Sample
from dmmt.smiles.tokens import END, START, Vocabulary
from dmmt.spectra import ms, nmr
from dmmt.spectra.kinds import KINDS
from dmmt.spectra.spectrum import Spectrum

Arrays = dict[str, np.ndarray]
Batch = dict[str, Tensor]
"""By input name: `r` [batch, tokens] with `r_features`; a spectrum's levels [batch, bins], or its features
[batch, tokens, features] with `<name>_present`. `ion` [batch, 1] is the molecular ion's mass, or 0."""


@dataclass(frozen=True)
class Codec:
    config: ModelConfig
    vocabulary: Vocabulary

    def _spectrum(self, name: str, spectrum: Spectrum | None) -> Arrays:
        kind = KINDS[name]
        if self.config.encoding == "paper":
            levels = kind.to_levels(spectrum) if spectrum else np.zeros(kind.paper_bins, np.int64)
            return {name: levels + kind.paper_offset}
        features = kind.to_features(spectrum) if spectrum and len(spectrum.x) else ()
        if not len(features):  # one blank token, so that every rank runs every branch
            features = np.zeros((1, kind.feature_count))
        return {name: np.asarray(features, np.float32), f"{name}_present": np.ones(len(features), bool)}

    def encode(self, sample: Sample) -> Arrays:
        config, arrays = self.config, Arrays()
        spectra = {name: sample.spectra.get(name) for name in config.spectra}
        for name, spectrum in spectra.items():
            arrays |= self._spectrum(name, spectrum)
        ion = protons = 0
        if config.mass_hints:
            ion = ms.heaviest_ion(found) if (found := spectra.get("ms")) else 0
            protons = round(float(nmr.as_signals(found).y.sum())) if (found := spectra.get("nmr")) else 0
        arrays["ion"] = np.array([ion], np.float32)
        if config.has_reactants:
            source = sample.source(config.separator)
            tokens = self.vocabulary.encode(source)
            if not 0 < len(tokens) <= config.max_source_tokens:
                limit = config.max_source_tokens
                raise UserError(f"the reactants are {len(tokens)} tokens; this model takes 1 to {limit}", "too_large")
            if config.encoding == "compact":
                tokens = [START, *tokens, END]
                arrays["r_features"] = source_features(source, ion, protons)
            arrays[REACTANTS] = np.array(tokens)
        return arrays

    def encode_target(self, sample: Sample) -> np.ndarray:
        aligned = self.config.aligned_targets and self.config.has_reactants
        return np.array([START, *self.vocabulary.encode(sample.aligned_target if aligned else sample.target), END])


def collate(rows: Sequence[Arrays]) -> Batch:
    """Stack, padding with zeros to the longest."""
    batch = {}
    for name, first in rows[0].items():
        stacked = np.zeros((len(rows), max(len(row[name]) for row in rows), *first.shape[1:]), first.dtype)
        for padded, row in zip(stacked, rows, strict=True):
            padded[: len(row[name])] = row[name]
        batch[name] = torch.from_numpy(stacked)
    return batch
