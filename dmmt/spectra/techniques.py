"""Each technique's type of spectrum, and the choice of the one that a text or a file is of."""

from dmmt.files.errors import UserError
from dmmt.spectra.recording import Recording
from dmmt.spectra.spectrum import Spectrum
from dmmt.spectra.table import classes_in

TECHNIQUES: dict[str, type[Spectrum]] = classes_in("dmmt.spectra", "spectrum")
COLUMNS = tuple(dict.fromkeys(technique.column for technique in TECHNIQUES.values()))
"""The flags and columns by which users give spectra."""


def answers_to(technique: type[Spectrum], given_as: str | None) -> bool:
    return given_as in (None, technique.kind, technique.column)


def technique_of_text(text: str, given_as: str | None) -> type[Spectrum]:
    """Of those that the text shows, the one asked for or else the first. Bare peaks are what they were given as."""
    places = {technique: technique.place_in(text) for technique in TECHNIQUES.values()}
    shown = {technique: place for technique, place in places.items() if place is not None}
    asked_for = [technique for technique in shown if answers_to(technique, given_as)]
    return min(asked_for or shown, key=shown.__getitem__, default=TECHNIQUES[given_as or "nmr"])


def technique_of_recording(recording: Recording, given_as: str | None) -> type[Spectrum]:
    """By what the file states; failing that by its axis, and last by what it was given as."""
    if not len(recording.x):
        raise UserError("the spectrum has no points")
    named = [technique for technique in TECHNIQUES.values() if technique.is_named_by(recording)]
    if len(named) == 1:
        return named[0]
    if recording.data_type and not named:
        stated = f"{recording.nucleus} {recording.data_type}".strip()
        known = ", ".join(technique.name for technique in TECHNIQUES.values())
        raise UserError(f"it holds '{stated}'; the spectra that are read are {known}")
    for technique in named or TECHNIQUES.values():
        if technique.has_axis_like(recording):
            return technique
    if not named and given_as:
        return TECHNIQUES[given_as]
    if named:
        return next((technique for technique in named if answers_to(technique, given_as)), named[0])
    x = recording.x
    raise UserError(f"nothing says what an axis from {x.min():g} to {x.max():g} measures; give its kind")
