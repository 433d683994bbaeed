"""A comparison in words, for its page and for the terminal."""

from dataclasses import dataclass

from roadtest.core.units import Unit
from roadtest.methods.buckets import shown_unit
from roadtest.methods.comparison import Comparison
from roadtest.methods.differences import Difference
from roadtest.methods.novelty import Novelty
from roadtest.methods.sides import Side
from roadtest.report import wording
from roadtest.report.wording import count


@dataclass(frozen=True, slots=True)
class Contrast:
    difference: Difference
    title: str
    first: str
    second: str
    change: str
    effect: str
    p: str


def label(side: Side) -> str:
    manifest = side.manifest
    repeats = manifest.fingerprint.repeats
    size = count(-(-side.tests // repeats), "test") + f", {repeats} times each" * (repeats > 1)
    by = "recorded" if manifest.method == "mining" else f"with {manifest.driver_label}"
    return f"{manifest.scenario} {by}, {wording.verdict(manifest.ground)}, {size}"


def conclusion(found: Comparison) -> tuple[str, str, str]:
    """A verdict's colour, a word and a sentence."""
    marked = sum(own.significant for own in found.differences)
    tested = count(sum(own.p is not None for own in found.differences), "comparison")
    text = f"{marked:,} of {tested} {'is' if marked == 1 else 'are'} significant."
    if not marked:
        text = "No difference is beyond chance, which does not show that there is none."
    if not found.testable:
        text = "Nothing was tested for significance."
    if changes := found.changes:
        text = (
            f"{count(len(changes.fixed), 'test')} fixed, {len(changes.newly_failing):,} newly failing. {text}"
        )
    if found.regressed:
        return "failed", "Regressed", text
    if doubts := found.doubts:
        return "not_reached", "No verdict", " ".join([text, *doubts])
    return "none", "Different" if marked else "No clear difference" if found.testable else "Not tested", text


def units_of(found: Comparison) -> dict[str, Unit]:
    return {column.name: shown_unit(found.first.manifest, column) for column in found.quantities}


def contrasts(found: Comparison) -> list[Contrast]:
    """A share that is 0 in both is left out, unless it is that of the failures."""
    units = units_of(found)
    return [
        _contrast(own, units.get(own.name) if own.kind == "value" else None)
        for place, own in enumerate(found.differences)
        if own.kind != "share" or own.first or own.second or not place
    ]


def _contrast(own: Difference, unit: Unit | None) -> Contrast:
    def shown(value: float | None) -> str:
        return wording.in_unit(value, unit) if unit else "" if value is None else wording.share(value)

    change = f"{own.up:,} up, {own.down:,} down" if own.up or own.down else "none" if own.up == 0 else ""
    if unit and own.shift is not None:
        change += f", typically {own.shift / unit.factor:+.3g}"
    effect = {"share": "{:+.2%}", "value": "{:+.2f}", "buckets": "{:.0%} apart"}[own.kind]
    one_sided = own.kind == "value" and None in (own.first, own.second)
    return Contrast(
        own,
        wording.titled(own.name, unit.name if unit else ""),
        shown(own.first),
        shown(own.second),
        change,
        "" if own.effect is None or one_sided else effect.format(own.effect),
        "" if own.adjusted is None else "< 0.001" if own.adjusted < 0.001 else f"{own.adjusted:.3f}",
    )


def novelty_title(found: Comparison) -> str:
    if found.first.real != found.second.real:
        return "What reality shows that simulation never produced"
    return "What the second shows that the first never produced"


def novelty(own: Novelty, units: dict[str, Unit]) -> str:
    if own.kind == "requirement":
        return f"{own.name} is broken"
    if own.kind == "bucket":
        return f"{own.name} {wording.units_in(own.bucket or '')}"
    unit = units[own.name]
    limit, value = (
        f"{wording.in_unit(each, unit)} {wording.unit(unit.name)}".strip() for each in (own.limit, own.value)
    )
    return f"{own.name} {own.kind} {limit}, as far as {value}"
