"""SMILES tokens and their ids."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from dmmt.files.errors import UserError

# Every vocabulary starts with the paper's 288 tokens, so these ids hold for every model.
PAPER_TOKENS: tuple[str, ...] = tuple(json.loads(Path(__file__).with_name("paper_tokens.json").read_text()))
PAD, SEPARATOR, START, END = 0, 12, 286, 287

tokenize = re.compile(r"\[[^\]]*\]|Br|Cl|%\d\d|%\(\d+\)|->|<-|.").findall


class Vocabulary:
    def __init__(self, tokens: Sequence[str] = PAPER_TOKENS) -> None:
        self.tokens = tuple(tokens)
        self.ids = {token: index for index, token in enumerate(self.tokens)}

    @classmethod
    def covering(cls, tokens: Iterable[str]) -> "Vocabulary":
        return cls((*PAPER_TOKENS, *sorted(set(tokens) - set(PAPER_TOKENS))))

    def __len__(self) -> int:
        return len(self.tokens)

    def encode(self, smiles: str) -> list[int]:
        try:
            return [self.ids[token] for token in tokenize(smiles)]
        except KeyError as error:
            raise UserError(f"the token {error.args[0]} is outside the model's vocabulary", "token") from None

    def decode(self, ids: Iterable[int]) -> str:
        return "".join([self.tokens[index] for index in ids])
