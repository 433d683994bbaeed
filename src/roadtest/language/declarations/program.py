"""All declarations of a set of files, linked to each other."""

from collections import defaultdict
from collections.abc import Sequence

from roadtest.core.errors import InputError, Location, suggest
from roadtest.core.units import PHYSICAL_TYPES
from roadtest.language.declarations.imports import STANDARD_FILE, Module, standard_module
from roadtest.language.declarations.namespaces import STANDARD, Namespaces, Table
from roadtest.language.declarations.scalars import Units, add_members, read_si
from roadtest.language.declarations.types import (
    BOOL,
    FLOAT,
    INT,
    UINT,
    Collection,
    Definition,
    Enumeration,
    Number,
    Text,
    Type,
)
from roadtest.language.parsing.statements import check_members
from roadtest.language.parsing.syntax import Dotted, Enum, Field, Name, Physical, Structure, TypeName
from roadtest.motion.categories import VEHICLES
from roadtest.scenario.model import Origin

_PRIMITIVES: dict[str, Type] = {"bool": BOOL, "int": INT, "uint": UINT, "float": FLOAT, "string": Text()}
_ALIASES = {
    "av_side": "side_left_right",
    "av_left_right": "side_left_right",
    "distance": "length",
    "duration": "time",
}


def _standard_name(word: str) -> Name:
    return Name(Location(STANDARD_FILE), f"{STANDARD}::{word}")


class Program:
    def __init__(self, modules: Sequence[Module]) -> None:
        modules = [standard_module(), *modules]
        statements = [statement for module in modules for statement in module.statements]
        namespaces = Namespaces(statements)
        self._sources = {module.source.name: module.source for module in modules}
        self._owned: dict[tuple[bool, Definition | None], Table[Definition]] = defaultdict(
            lambda: Table(namespaces)
        )
        self.types: Table[Type] = Table(namespaces)
        self.globals: Table[Field] = Table(namespaces)
        self.global_fields = [each for each in statements if isinstance(each, Field)]
        self.units = Units()
        self.enums: list[Enumeration] = []
        self.definitions: dict[Structure, Definition] = {}
        """What each declaration or extension declares or extends."""

        # A name may be used before it is declared, so each step finishes before the next.
        structures = [each for each in statements if isinstance(each, Structure)]
        physicals = [each for each in statements if isinstance(each, Physical)]
        enums = [each for each in statements if isinstance(each, Enum)]
        self._declare_types(physicals, enums)
        for structure in sorted(structures, key=lambda each: each.kind not in ("struct", "actor")):
            if structure.kind != "extend":
                self._declare(structure)
        for structure in structures:
            self._link(structure)
        for physical in physicals:
            if physical.of:
                self.units.declare(physical, self.types.require(physical.of, "type"))
        for field in self.global_fields:
            self.globals.add(Name(field.location, field.name), field)

    def origin(self, location: Location) -> Origin:
        return Origin(location, self._sources[location.file].statement(location))

    def standard_enum(self, name: str) -> Enumeration:
        found = self.types.find(_standard_name(name))
        assert isinstance(found, Enumeration)
        return found

    def standard_type(self, name: str) -> Definition:
        found = self.types.find(_standard_name(name))
        assert isinstance(found, Definition)
        return found

    def resolve(self, name: TypeName | None) -> Type:
        assert name, "only a sampled variable has no declared type"
        found = self._named(name.path, behavior_first=False)
        found = Text() if isinstance(found, Text) else found
        for kind in reversed(name.collections):
            if kind == "range" and not isinstance(found, Number):
                raise InputError(f"there is no range of {found}", name.location, f"Use a list of {found}.")
            found = Collection(kind, found)
        return found

    def invoked(self, name: Name, owner: Definition | None, *, modifier: bool) -> Definition | None:
        """The behaviour or modifier of this name that an actor of a type has, or that needs no actor."""
        owners = reversed(owner.lineage) if owner else (None,)
        return next(filter(None, (self._owned[modifier, each].find(name) for each in owners)), None)

    def unknown(self, name: Name, given: Definition | None, *, modifier: bool) -> InputError:
        """Why `invoked` found nothing."""
        kinds = ("modifier",) if modifier else ("scenario", "action")
        known = [each for each in self.definitions.values() if each.kind in kinds]
        if namesakes := [each for each in known if each.name == name.bare and each.owner]:
            owner = namesakes[-1].owner
            remedy = f"Write it after an actor that is or inherits '{owner}', as in 'NAME.{name.bare}()'."
            if given and not given.standard and not given.parent:
                remedy = f"Declare 'actor {given} inherits {owner}' at {given.location}."
            return InputError(f"'{name.bare}' needs an actor of the type '{owner}'", name.location, remedy)
        others = ("keep", "cover", "record", "remove_default") if modifier else ()
        remedy = suggest(name.bare, [*others, *(each.name for each in known)])
        return InputError(f"unknown {' or '.join(kinds)} '{name.text}'", name.location, remedy)

    def _named(self, path: Dotted, *, behavior_first: bool) -> Type:
        """A type or a behaviour. `behavior_first` lets `scenario top` hide the standard's actor `top`."""
        if len(path) > 1:
            return self._behavior(path)
        found, behavior = self.types.find(path[0]), self._owned[False, None].find(path[0])
        declared_here = isinstance(found, Definition) and not found.standard
        if behavior and (found is None or (behavior_first and not declared_here)):
            return behavior
        return self.types.require(path[0], "type")

    def _declare_types(self, physicals: list[Physical], enums: list[Enum]) -> None:
        built_in = _PRIMITIVES | {name: Number(dimension) for name, dimension in PHYSICAL_TYPES.items()}
        for word, meaning in built_in.items():
            self.types.add(_standard_name(word), meaning)
        for physical in (each for each in physicals if not each.of):
            name, declared = physical.name, Number(read_si(physical).dimension)
            if built_in.get(name.bare, declared) != declared:
                cause = f"the type '{name.bare}' is built in, with other exponents"
                raise InputError(cause, name.location, "Remove this declaration.")
            if name.bare not in built_in:
                self.types.add(name, declared)
        for enum in sorted(enums, key=lambda each: each.extends):
            if not enum.extends:
                self.enums.append(Enumeration(enum.name.bare))
                self.types.add(enum.name, self.enums[-1])
            if not isinstance(target := self.types.require(enum.name, "enum"), Enumeration):
                raise InputError(f"'{target}' is not an enum", enum.location, "Only an enum takes a list.")
            add_members(target, enum)
        for alias, word in _ALIASES.items():
            self.types.add(_standard_name(alias), self.types.require(_standard_name(word), "type"))
        self.standard_enum("vehicle_category").members = tuple(VEHICLES)

    def _declare(self, structure: Structure) -> None:
        kind, name = structure.kind, structure.path[-1]
        standard = structure.location.file == STANDARD_FILE
        definition = Definition(kind, name.bare, name.location, standard, list(structure.members))
        self.definitions[structure] = definition
        if kind in ("struct", "actor"):
            self.types.add(name, definition)
        else:
            definition.owner = self._owner(structure.path)
            self._owned[kind == "modifier", definition.owner].add(name, definition)

    def _link(self, structure: Structure) -> None:
        if structure.kind == "extend":
            target = self._named(structure.path, behavior_first=True)
            if isinstance(target, Definition):
                check_members(target.kind, structure.members)
                target.members += structure.members
                self.definitions[structure] = target
            elif structure.path[0].bare not in _PRIMITIVES:
                remedy = "Only structs, actors, scenarios and actions take a block; an enum takes a list."
                raise InputError(f"'{target}' cannot be extended so", structure.location, remedy)
        elif structure.parent and structure.kind == "modifier":
            definition = self.definitions[structure]
            definition.modifies = self._behavior(structure.parent, definition.owner)
        elif structure.parent:
            self._inherit(self.definitions[structure], structure)

    def _inherit(self, child: Definition, structure: Structure) -> None:
        name = structure.parent[-1]
        is_type = child.kind in ("struct", "actor")
        parent = (
            self.types.require(name, child.kind) if is_type else self._behavior(structure.parent, child.owner)
        )
        if not isinstance(parent, Definition) or parent.kind != child.kind:
            cause = f"the {child.kind} '{child}' cannot inherit from '{parent}'"
            raise InputError(cause, name.location, f"It can inherit only from another {child.kind}.")
        child.parent, child.condition = parent, structure.condition
        if child.condition:
            parent.special_cases.append(child)

    def _owner(self, path: Dotted) -> Definition | None:
        if len(path) == 1:
            return None
        owner = self.types.require(path[0], "actor type")
        if not isinstance(owner, Definition) or owner.kind != "actor":
            raise InputError(f"'{owner}' is not an actor type", path[0].location, "Name an actor type here.")
        return owner

    def _behavior(self, path: Dotted, context: Definition | None = None) -> Definition:
        # Inheritance may be half linked or circular here, so an owner's ancestors are not searched.
        owners = [self._owner(path)] if len(path) > 1 else [context, None, self.standard_type("vehicle")]
        found = next(filter(None, (self._owned[False, owner].find(path[-1]) for owner in owners)), None)
        if found is None:
            known = [str(each) for each in self.definitions.values() if each.kind in ("scenario", "action")]
            text = ".".join(name.text for name in path)
            raise InputError(f"unknown scenario or action '{text}'", path[0].location, suggest(text, known))
        return found
