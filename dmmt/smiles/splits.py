"""The one rule that puts a molecule in train, valid or test: for the network and the simulators alike."""

from dmmt.files.errors import UserError

SPLITS = ("train", "valid", "test")
DEFAULT_SHARES = "80:10:10"


def parse_shares(text: str) -> tuple[float, float, float]:
    try:
        train, valid, test = (float(part) for part in text.split(":"))
    except ValueError:
        train = valid = test = -1
    total = train + valid + test
    if min(train, valid, test) < 0 or not 0 < total < float("inf"):
        raise UserError(f"split '{text}' is not three shares such as {DEFAULT_SHARES}")
    return train / total, valid / total, test / total


def split_of(key: int, shares: tuple[float, float, float] = parse_shares(DEFAULT_SHARES)) -> str:
    """By the key's top bits alone, so that adding data moves no molecule."""
    position = (key >> 31) / 2**32
    return "train" if position < shares[0] else "test" if position >= 1 - shares[2] else "valid"
