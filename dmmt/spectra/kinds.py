"""Every kind of spectrum, in the order in which the paper's deduction layer takes them."""

from dmmt.spectra import ir, ms, nmr

KINDS = {kind.name: kind for kind in (ms.KIND, ir.KIND, nmr.KIND)}
