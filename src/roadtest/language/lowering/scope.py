"""What names mean at one place in a scenario."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from roadtest.core.errors import InputError, suggest
from roadtest.language.declarations.program import Program
from roadtest.language.lowering.draft import Draft
from roadtest.language.lowering.values import Instance, Label, Value
from roadtest.language.parsing.syntax import Name, Node
from roadtest.language.refusals import unsupported


@dataclass(frozen=True, slots=True)
class Scope:
    draft: Draft
    instance: Instance
    phase: str
    """Where a constraint on an actor's state holds."""
    local: Mapping[str, Value] = field(default_factory=dict)
    resolved: Mapping[Node, Value] = field(default_factory=dict)
    """Nodes whose meaning is settled beforehand: the signals and bare numbers of a formula."""

    @property
    def program(self) -> Program:
        return self.draft.program

    @property
    def names(self) -> list[str]:
        return [*self.local, *self.instance.members, *self.instance.labels, *self.program.globals.names]

    def binding(self, name: str, value: Value) -> "Scope":
        return replace(self, local={**self.local, name: value})

    def find(self, name: Name) -> Value | None:
        if name.text in self.local:
            return self.local[name.text]
        declared = self.program.globals.find(name)
        if declared and ("::" in name.text or name.bare not in self.instance.members):
            return self.draft.globals[declared](name.location)
        if name.bare in self.instance.members or name.bare in self.instance.labels:
            return member_of(self.instance, name)
        return self.draft.built_in(name)


def label_of(instance: Instance, name: Name) -> Label:
    first, *others = instance.labels[name.bare]
    if others:
        raise InputError(f"several phases have the label '{name.bare}'", name.location, "Rename all but one.")
    return first


def member_of(instance: Instance, name: Name) -> Value:
    if name.bare in instance.members:
        return instance.members[name.bare](name.location)
    if name.bare in instance.labels:
        return label_of(instance, name)
    if instance.definition.standard and not instance.members:
        raise unsupported(f"'{instance.definition}.{name.bare}'", name.location)
    sizes = [
        f"bounding_box.{size}" for size in ("length", "width") if instance.is_on_road and size == name.bare
    ]
    remedy = suggest(name.bare, sizes or [*instance.members, *instance.labels]) or "Declare it first."
    raise InputError(f"'{instance.definition}' has no member '{name.bare}'", name.location, remedy)
