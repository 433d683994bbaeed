"""The ego's driver, called on sets."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from traceback import extract_tb
from typing import Any, NamedTuple

from roadtest.core.arrays import Real
from roadtest.core.errors import Location
from roadtest.methods.proof import dice
from roadtest.methods.proof.loop.rows import refuse
from roadtest.methods.proof.loop.sensing import View
from roadtest.methods.proof.sets.arrays import SUPPORTED
from roadtest.methods.proof.sets.functions import own_number
from roadtest.methods.proof.sets.graph import LIBRARIES
from roadtest.simulation.drivers.interface import Command
from roadtest.simulation.drivers.loading import LoadedDriver

_DRIVER = Location("--driver")
_IN_NUMPY = ("acc", "idm", "hybrid_acc")


class Wish(NamedTuple):
    acceleration: Real
    steering: Real | None = None
    signals: Mapping[str, Any] = {}
    """As the driver gave them."""


def place_of(driver: LoadedDriver) -> Location:
    call = vars(driver.target).get("__call__") if isinstance(driver.target, type) else driver.target
    code = getattr(call, "__code__", None)
    return Location(code.co_filename, code.co_firstlineno) if code else _DRIVER


class Chauffeur:
    """Calls the driver once a step, as the engine does, so that it may keep any state."""

    def __init__(self, driver: LoadedDriver) -> None:
        self._place = place_of(driver)
        if driver.bridge or (driver.built_in and driver.name not in _IN_NUMPY):
            remedy = f"Use `roadtest falsify`, or a driver in NumPy: your own, or {', '.join(_IN_NUMPY)}."
            refuse(f"the driver {driver.name} is compiled code, which takes no sets", _DRIVER, remedy)
        if not driver.batched:
            remedy = "Mark it with @roadtest.batched, and write np.where(condition, a, b) for each if."
            refuse(f"the driver {driver.name} drives one test at a time", self._place, remedy)
        self._built_in = driver.built_in
        with dice.watching(self._refuse_chance, dice.shared):
            self._drive = driver.fresh()

    def command(self, view: View, time: float, dt: float, set_speed: Real) -> Wish:
        graph = view.ledger.graph
        try:
            command = self._drive(view.observation(time, dt, set_speed))
        except Exception as error:
            frames = [
                own for own in extract_tb(error.__traceback__) if not own.filename.startswith(LIBRARIES)
            ]
            last = [own for own in frames if not own.filename.startswith(dice.INSTALLED)] or frames
            place = Location(last[-1].filename, last[-1].lineno or 0) if last else _DRIVER
            said = str(error).partition("\n")[0]
            refuse(f"on sets, the driver raised {type(error).__name__}: {said}", place, SUPPORTED)
        finally:
            graph.cut = None
        if not isinstance(command, Command):
            refuse(f"the driver returned {type(command).__name__}", self._place, "Return a roadtest.Command.")
        if command.lane_change is not None:
            refuse("the driver asks for lane changes", self._place, "Follow the route, or give `steering`.")
        try:
            steering = (
                None if command.steering is None else own_number(graph, command.steering, "its steering")
            )
            acceleration = own_number(graph, command.acceleration, "its acceleration")
        except ValueError as error:
            refuse(f"of the driver, {error}", self._place, "Work element by element.")
        return Wish(acceleration, steering, dict(command.signals or {}))

    def watched(self) -> AbstractContextManager[None]:
        return dice.watching(self._refuse_chance, list if self._built_in else dice.everywhere)

    def _refuse_chance(self) -> None:
        refuse("the driver draws random numbers", self._place, "Give bounded errors with --sensor-error.")
