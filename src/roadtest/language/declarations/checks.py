"""What every declaration must satisfy, whether the entry scenario reaches it or not."""

from roadtest.core.errors import InputError
from roadtest.language.declarations.program import Program
from roadtest.language.declarations.types import Definition
from roadtest.language.limits import NESTING, Budget
from roadtest.language.parsing.syntax import Event, Field, Method, Node, TypeName
from roadtest.language.refusals import declared_twice


def check_declarations(program: Program, written: list[Node]) -> None:
    """`written` holds the statements of the user's files."""
    definitions = list(dict.fromkeys(program.definitions.values()))
    for definition in definitions:
        _check_ancestry(definition)
    budget = Budget()
    for definition in definitions:
        budget.spend(definition.location, len(definition.all_members) // 10)
        _check_members(definition)
    for node in (node for statement in written for node in statement.walk()):
        if isinstance(node, TypeName):
            program.resolve(node)


def _check_ancestry(definition: Definition) -> None:
    ancestor = definition.parent
    for _ in range(NESTING):
        if ancestor is None:
            return
        if ancestor is definition:
            raise InputError(f"'{definition}' inherits from itself", definition.location, "Break the circle.")
        ancestor = ancestor.parent
    cause = f"'{definition}' has more than {NESTING} ancestors, or they form a circle"
    raise InputError(cause, definition.location, "Shorten the line of inheritance.")


def _check_members(definition: Definition) -> None:
    seen: dict[str, Node] = {}
    for member in definition.all_members:
        if not isinstance(member, Field | Event | Method):
            continue
        earlier = seen.get(member.name)
        if isinstance(member, Method) and isinstance(earlier, Method):
            if not member.overrides:
                cause = f"the method '{member.name}' is already declared at {earlier.location}"
                raise InputError(cause, member.location, "Write 'is only' to override it.")
        elif earlier:
            raise declared_twice(member.name, member.location, earlier.location)
        seen[member.name] = member
    if len(behaviors := definition.behaviors) > 1:
        cause = f"'{definition}' already has a 'do', at {behaviors[0].location}"
        raise InputError(cause, behaviors[1].location, "Join the two in one 'do serial:' or 'do parallel:'.")
