"""Binary IR files: Bruker OPUS, Thermo OMNIC (SPA) and Galactic (SPC)."""

import struct
from dataclasses import replace
from pathlib import Path

import numpy as np

from dmmt.files.errors import UserError
from dmmt.spectra.readers.units import in_physical_units
from dmmt.spectra.spectrum import Spectrum

_OPUS_BLOCKS = {"a": "ABSORBANCE", "atr": "ABSORBANCE", "t": "TRANSMITTANCE", "r": "REFLECTANCE", "km": "KUBELKA"}
_SPA_DIRECTORY, _SPA_ENTRY_BYTES, _SPA_HEADER, _SPA_DATA = 304, 16, 2, 3
_SPA_X_UNITS = {1: "1/CM", 3: "NANOMETERS", 4: "MICROMETERS"}
_SPA_Y_UNITS = {17: "ABSORBANCE", 16: "TRANSMITTANCE", 11: "REFLECTANCE", 12: "ABSORBANCE", 20: "KUBELKA"}
_SPC_AXES = {"XWAVEN": ("ir", "1/CM"), "XUMETR": ("ir", "MICROMETERS"), "XPPM": ("nmr", ""), "XMUNITS": ("ms", "")}
_SPC_Y_UNITS = {"YABSRB": "ABSORBANCE", "YLOGDR": "ABSORBANCE", "YKMONK": "KUBELKA", "YTRANS": "TRANSMITTANCE"}


def read_opus(path: Path) -> list[Spectrum]:
    import brukeropus

    file = brukeropus.read_opus(path)
    for key, y_units in _OPUS_BLOCKS.items():
        if key in file.data_keys:
            block = getattr(file, key)
            return [in_physical_units("ir", block.wn, block.y, True, "1/CM", y_units)]
    raise UserError(f"it has no absorbance or transmittance block, only {', '.join(file.data_keys) or 'parameters'}")


def read_spa(path: Path) -> list[Spectrum]:
    content = path.read_bytes()
    (count,) = struct.unpack_from("<H", content, _SPA_DIRECTORY - 10)
    entries = [struct.unpack_from("<BxI", content, _SPA_DIRECTORY + _SPA_ENTRY_BYTES * n) for n in range(count)]
    offsets = dict(reversed(entries))  # the first of each kind
    points, x_code, y_code, first, last = struct.unpack_from("<4xIB3xB3xff", content, offsets[_SPA_HEADER])
    if x_code not in _SPA_X_UNITS or y_code not in _SPA_Y_UNITS:
        raise UserError(
            "it is not an absorbance or transmittance spectrum, but an interferogram, a background or Raman"
        )
    y = np.frombuffer(content, "<f4", points, offsets[_SPA_DATA])
    return [
        in_physical_units("ir", np.linspace(first, last, points), y, True, _SPA_X_UNITS[x_code], _SPA_Y_UNITS[y_code])
    ]


def read_spc(path: Path) -> list[Spectrum]:
    from spc_io import SPC

    with path.open("rb") as stream:
        points, subfiles = struct.unpack("<4xI16xI", stream.read(28))
        if max(points, subfiles) > path.stat().st_size:  # the library would allocate them
            raise UserError("its header is damaged")
        stream.seek(0)
        file = SPC.from_bytes_io(stream)
    if file.xtype not in _SPC_AXES:
        raise UserError(f"its axis, {file.xtype}, is not that of IR, 1H NMR or MS")
    (kind, x_units), y_units = _SPC_AXES[file.xtype], _SPC_Y_UNITS.get(file.ytype, "")
    return [
        replace(
            in_physical_units(kind, own.xarray, own.yarray, kind != "ms", x_units, y_units), title=f"subfile {number}"
        )
        for number, own in enumerate(file, 1)
    ]
