"""Every kind of spectrum, in the order in which the paper's deduction layer takes them."""

from dmmt.spectra import ir, ms, nmr
from dmmt.spectra.spectrum import Spectrum

KINDS = {kind.name: kind for kind in (ms.KIND, ir.KIND, nmr.KIND)}


def title_of(spectrum: Spectrum) -> str:
    return "soft-ionisation MS" if spectrum.soft_ionisation else KINDS[spectrum.kind].title
