"""`cover` and `record`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from roadtest.core.errors import InputError, suggest
from roadtest.language.declarations.types import BOOL, UINT, Boolean, Enumeration, Number, ScalarType, Text
from roadtest.language.limits import CROSS_BUCKETS, ITEMS, at_most
from roadtest.language.lowering.arguments import Arguments
from roadtest.language.lowering.buckets import edges_of, unit_of
from roadtest.language.lowering.draft import Draft, Names
from roadtest.language.lowering.evaluation import constant, evaluate, scalar
from roadtest.language.lowering.events import moment_of
from roadtest.language.lowering.operators import any_scalar
from roadtest.language.lowering.scope import Scope
from roadtest.language.lowering.values import Instance, Scalar, Word
from roadtest.language.parsing.syntax import Application, Event, Field, Name, Node, Operator
from roadtest.language.refusals import declared_twice, unsupported
from roadtest.logic.expression import TRUE, Expression, Measure, Moment, Occurrence
from roadtest.scenario.mixing import bucket_count, crosses_between
from roadtest.scenario.model import Cross, Item, ValueType
from roadtest.scenario.rewriting import leaves_in

_FIXED = ("name", "expression", "event", "unit", "items")
_ADJUSTABLE = ("range", "every", "buckets", "text", "target", "ignore", "illegal", "disable")


def value_type(of: ScalarType) -> ValueType:
    match of:
        case Number():
            return ValueType("integer" if of.whole else "real", of.dimension)
        case Boolean():
            return ValueType("boolean")
    return ValueType("choice", members=of.members if isinstance(of, Enumeration) else of.words)


@dataclass
class Coverage:
    typed_items: list[tuple[Item, ScalarType]] = field(default_factory=list)
    crosses: list[Cross] = field(default_factory=list)
    names: Names = field(default_factory=Names)

    @property
    def items(self) -> tuple[Item, ...]:
        """A string's choices are complete only now, when every expression has been read."""
        return tuple(replace(item, type=value_type(of)) for item, of in self.typed_items)


def lower_coverage(draft: Draft) -> Coverage:
    draft.sampling = True
    coverage = Coverage()
    owned: dict[Instance, list[Item]] = {}
    # Reading an item can add an instance, such as `sut`; the loop then meets that too.
    for instance in draft.instances:
        scope = Scope(draft, instance, instance.phase)
        # What no item reads must still have a meaning.
        for member in instance.definition.all_members:
            if isinstance(member, Field) and member.variable and member.default:
                instance.members[member.name](member.location)
            elif isinstance(member, Event) and member.trigger:
                instance.events[member.name](member.location)
        owned[instance] = _lower_items(_declarations(scope), coverage)
    for members in draft.mixes:
        groups = [[item for instance in member for item in owned[instance]] for member in members]
        coverage.crosses += [
            replace(each, name=coverage.names.claim(each.name)) for each in crosses_between(groups)
        ]
    return coverage


def _directives(scope: Scope) -> Iterator[tuple[Application, Scope, str | None]]:
    """Each with its scope and, in a field's `with:`, that field's name."""
    for member in scope.instance.definition.all_members:
        owner = member if isinstance(member, Field) else None
        for node in owner.modifiers if owner else (member,):
            if isinstance(node, Application) and node.keyword in ("cover", "record"):
                if owner:
                    it = evaluate(Name(owner.location, owner.name), scope)
                    yield node, scope.binding("it", it), owner.name
                else:
                    yield node, scope, None


def _word(node: Node) -> Name:
    if not isinstance(node, Name):
        remedy = "Give the item a name, and what it samples as 'expression:'."
        raise InputError("this is not the name of an item", node.location, remedy)
    return node


def _declarations(scope: Scope) -> dict[str, Arguments]:
    """The arguments of each item, once all overrides are applied."""
    declared: dict[str, Arguments] = {}
    for directive, local, owner in _directives(scope):
        arguments = Arguments(directive.call, local, _FIXED[:1], (*_FIXED[1:], *_ADJUSTABLE, "override"))
        if "override" not in arguments:
            name = _word(arguments["name"]).bare
            name = owner if owner and name == "it" else name
            if name in declared:
                raise declared_twice(name, directive.location, declared[name].call.location)
            declared[name] = arguments
            continue
        for fixed in _FIXED:
            arguments.one_of("override", fixed)
        original = _declared(_word(arguments["override"]), declared)
        for new, old in (("buckets", "range"), ("buckets", "every"), ("range", "buckets")):
            if new in arguments:
                original.nodes.pop(old, None)
        original.nodes |= arguments.nodes
    return declared


def _declared(name: Name, declared: dict[str, Arguments]) -> Arguments:
    if name.bare not in declared:
        remedy = suggest(name.bare, declared) or "Declare it with cover or record first."
        raise InputError(f"there is no item '{name.bare}'", name.location, remedy)
    return declared[name.bare]


def _lower_items(declared: dict[str, Arguments], coverage: Coverage) -> list[Item]:
    items: dict[str, Item] = {}
    types: dict[str, ScalarType] = {}
    for name, arguments in sorted(declared.items(), key=lambda pair: "items" in pair[1]):
        if arguments.flag("disable", default=False):
            continue
        count = len(coverage.typed_items) + len(coverage.crosses) + 1
        at_most(ITEMS, count, "coverage items", arguments.call.location)
        column = coverage.names.claim(arguments.scope.instance.path(name))
        if "items" not in arguments:
            items[name], types[name] = _item(name, column, arguments)
            coverage.typed_items.append((items[name], types[name]))
        elif cross := _cross(column, arguments, declared, items, types):
            coverage.crosses.append(cross)
    return list(items.values())


def _kind(arguments: Arguments) -> Literal["cover", "record"]:
    return "cover" if arguments.call.name == "cover" else "record"


def _moment(arguments: Arguments) -> Moment | Occurrence:
    scope = arguments.scope
    return moment_of(arguments["event"], scope) if "event" in arguments else Moment(scope.phase, "end")


def _target(arguments: Arguments) -> int:
    if "target" not in arguments:
        return 1
    node = arguments["target"]
    target = constant(scalar(node, arguments.scope, UINT), arguments.scope, node.location)
    if not 1 <= target < math.inf or _kind(arguments) == "record":
        raise InputError(
            "only 'cover' has a target, and it is at least 1", node.location, "Correct or remove it."
        )
    return int(target)


def _text(arguments: Arguments) -> str:
    if "text" not in arguments:
        return ""
    node, scope = arguments["text"], arguments.scope
    word = scope.draft.constraints.fixed(scalar(node, scope, Text()).expression, node.location)
    if not isinstance(word, Word):
        raise InputError("this must be a constant", node.location, "Write the text itself.")
    return word.text


def _exceptions(
    arguments: Arguments, scope: Scope, moment: Moment | Occurrence
) -> tuple[Expression | None, ...]:
    """`ignore` and `illegal`."""
    ignore, illegal = (
        scalar(arguments[word], scope, BOOL).expression if word in arguments else None
        for word in ("ignore", "illegal")
    )
    for leaf in leaves_in(illegal) if isinstance(moment, Occurrence) else ():
        if isinstance(leaf, Measure) and not leaf.actors:
            what = f"'illegal' on '{leaf.name}' at an event with a condition"
            raise unsupported(what, arguments["illegal"].location, "Take the item at the end of a phase.")
    return ignore, illegal


def _item(name: str, column: str, arguments: Arguments) -> tuple[Item, ScalarType]:
    scope = arguments.scope
    node = arguments["expression" if "expression" in arguments else "name"]
    value = any_scalar(evaluate(node, scope), node.location)
    unit = unit_of(arguments, value.type)
    ignore, illegal = _exceptions(arguments, scope.binding(name, value), _moment(arguments))
    item = Item(
        column,
        _kind(arguments),
        value.expression,
        _moment(arguments),
        value_type(value.type),
        scope.program.origin(arguments.call.location),
        unit,
        edges_of(arguments, value.type, unit),
        _target(arguments),
        _text(arguments),
        ignore,
        illegal,
    )
    return item, value.type


def _cross(
    column: str,
    arguments: Arguments,
    declared: dict[str, Arguments],
    items: dict[str, Item],
    types: dict[str, ScalarType],
) -> Cross | None:
    """None if one of its items is disabled."""
    arguments.refuse("expression", "unit", "range", "every", "buckets")
    node = arguments["items"]
    names = (
        [_word(each) for each in node.operands] if isinstance(node, Operator) and node.symbol == "," else []
    )
    crosses_a_cross = ["items" in _declared(name, declared) for name in names]
    if len(names) < 2 or len({name.bare for name in names}) < len(names) or any(crosses_a_cross):
        raise InputError(
            "a cross needs two or more different plain items", node.location, "Write 'items: [a, b]'."
        )
    if any(name.bare not in items for name in names):
        return None
    parts = [items[name.bare] for name in names]
    if len({*(part.moment for part in parts), *([_moment(arguments)] if "event" in arguments else [])}) > 1:
        remedy = "Give them one 'event'. A variable can carry a sample from an earlier one."
        raise InputError("a cross and its items must be taken at the same event", node.location, remedy)
    at_most(CROSS_BUCKETS, bucket_count(parts), "buckets in one cross", node.location)
    kind = "record" if any(part.kind == "record" for part in parts) else _kind(arguments)
    origin = arguments.scope.program.origin(arguments.call.location)
    scope, moment, own = arguments.scope, parts[0].moment, None
    for name, part in zip(names, parts, strict=True):
        scope = scope.binding(name.bare, Scalar(part.expression, types[name.bare]))
    ignore, illegal = _exceptions(arguments, scope, moment)
    if ignore or illegal:
        own = Item(column, kind, TRUE, moment, ValueType("boolean"), origin, ignore=ignore, illegal=illegal)
    return Cross(
        column, kind, tuple(part.name for part in parts), origin, _target(arguments), _text(arguments), own
    )
