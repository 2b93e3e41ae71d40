"""Lines of a user's text file, plain or gzipped."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

from dmmt.files.errors import UserError

MAX_LINE_CHARACTERS = 1_000_000


def read_lines(path: Path, errors: str = "strict") -> Iterator[str]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    number = 0
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors=errors) as file:
            while line := file.readline(MAX_LINE_CHARACTERS + 1):
                number += 1
                if len(line) > MAX_LINE_CHARACTERS:
                    raise UserError(f"{path}, line {number}: longer than {MAX_LINE_CHARACTERS:,} characters")
                yield line
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8 (in Excel, 'CSV UTF-8')") from None
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
