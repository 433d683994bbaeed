"""Which sequence of the output belongs to which of the reference."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

from roadtest.core.errors import InputError, Location, suggest
from roadtest.core.objects import ObjectList

Missing: TypeAlias = Literal["error", "skip", "empty"]
"""What becomes of a sequence that only one list has."""


def paired(
    reference: ObjectList, output: ObjectList, only: Sequence[str], missing: Missing, notes: list[str]
) -> tuple[ObjectList, ObjectList]:
    """Both lists with the same sequences."""
    reference, output = _named_alike(reference, output, notes)
    known = list(dict.fromkeys([*reference.sequences, *output.sequences]))
    for name in only:
        if name not in known:
            raise InputError(
                f"neither list has a sequence '{name}'", Location("--sequence"), suggest(name, known)
            )
    names = [name for name in known if not only or name in only]
    # An empty table cannot say which sequences it is about.
    lists = {"output": output, "reference": reference}
    for role, objects in lists.items():
        held = set(objects.sequences)
        if not held or not (lacking := [name for name in names if name not in held]):
            continue
        cause = f"the {role} lacks the sequence{'s' * (len(lacking) > 1)} {_listed(lacking)}"
        if missing == "error" or (missing == "skip" and len(lacking) == len(names)):
            raise InputError(
                f"{cause}; it has {_listed(objects.sequences)}",
                Location(objects.source),
                "Add what is missing (an empty file will do), choose with --sequence NAME, or say "
                "--missing skip to leave such sequences out or --missing empty to count them as empty.",
            )
        notes.append(f"T{cause[1:]}: {'left out' if missing == 'skip' else 'counted as empty'}.")
        names = [name for name in names if name in held or missing == "empty"]
    first, second = (
        replace(objects.only(set(names)), sequences=tuple(names)) for objects in (reference, output)
    )
    return first, second


def _named_alike(
    reference: ObjectList, output: ObjectList, notes: list[str]
) -> tuple[ObjectList, ObjectList]:
    """Two single sequences belong together, whatever their files are called."""
    for role, objects in (("reference", reference), ("output", output)):
        if objects.table.is_empty():
            notes.append(f"The {role} holds no object.")
    if len(reference.sequences) == len(output.sequences) == 1 and reference.sequences != output.sequences:
        if output.named_by_file:
            return reference, output.named(reference.sequences[0])
        if reference.named_by_file:
            return reference.named(output.sequences[0]), output
    if output.named_by_file and output.table.is_empty() and output.sequences[0] not in reference.sequences:
        return reference, replace(output, sequences=(), stamps=None)
    return reference, output


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"'{name}'" for name in names[:5]) + (
        f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    )
