"""Calling a driver once a step, so that what it does wrong costs only the tests in which it does so."""

import traceback
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from roadtest.core.arrays import Floats, Integers
from roadtest.simulation.drivers.foreign.bridge import DriverFault
from roadtest.simulation.drivers.interface import Command, Lead, Observation
from roadtest.simulation.drivers.loading import LoadedDriver
from roadtest.simulation.drivers.surroundings import Senses, Surroundings
from roadtest.simulation.drivers.watchdog import MOST_HANGS, Hang, Watchdog
from roadtest.simulation.engine import Scene
from roadtest.simulation.world import layout as at

if TYPE_CHECKING:
    from roadtest.simulation.sensors.running import Perceiving

MOST_SIGNALS = 32
GIVEN_UP = f"not run: the driver had hung {MOST_HANGS} times"
_OWN_FOLDER = str(Path(__file__).parent)


class BadCommand(Exception):
    pass


class OneForMany(BadCommand):
    """The shape (1,), which only a call for several tests shows to be wrong."""


class MustSplit(Exception):
    """A batched driver with state failed, and only driving fewer tests from the start can tell in which."""


class _Pilot:
    def __init__(
        self,
        driver: LoadedDriver,
        watchdog: Watchdog,
        faults: dict[int, str],
        scene: Scene,
        perceiving: "Perceiving | None" = None,
    ) -> None:
        self.driver, self.watchdog, self.faults, self.scene = driver, watchdog, faults, scene
        self.tests, self.perceiving = len(scene.seeds), perceiving
        self.instances: dict[int, Callable[[Observation], Command]] = {}
        self._senses, self._many_routes = Senses(scene, driver.built_in), len(set(scene.trace.routes)) > 1

    def command(self, step: int) -> None:
        sensed = self.scene.sensed.copy()
        surroundings = Surroundings(self._senses, step, sensed, self.perceiving)
        if self.perceiving:
            self.perceiving.advance(step, sensed, self.watchdog, self._fail)
        elif self._many_routes:
            surroundings.find_lead_on_any_route()
        try:
            self._drive(step, round(step * self.scene.trace.dt, 9), sensed, surroundings)
        finally:
            self.watchdog.pulse.beat[0] = 0
        if not self._senses.lean:
            self._refuse_infinite(step)
        if self.perceiving and self.perceiving.onlooker:
            self.perceiving.onlooker(self.perceiving, step)

    def _drive(self, step: int, time: float, sensed: Floats, surroundings: Surroundings) -> None:
        raise NotImplementedError

    def _refuse_infinite(self, step: int) -> None:
        """The engine stops at NaN, but would clip these to the vehicle's limits."""
        commands = self.scene.commands
        for name, row in (("acceleration", at.COMMAND_ACCELERATION), ("steering", at.COMMAND_LATERAL)):
            # The sum of squares is the quickest way to see that all are finite.
            if not np.vdot(commands[row], commands[row]) < np.inf:
                infinite = np.isinf(commands[row])
                infinite &= (name == "acceleration") | (commands[at.COMMAND_MODE] == at.STEER)
                for test in np.intersect1d(np.flatnonzero(infinite), self._running(step)).tolist():
                    error = BadCommand(f"{commands[row, test]} for {name}")
                    self._fail(test, step, describe_fault(error, step * self.scene.trace.dt))

    def _running(self, step: int) -> Integers:
        return np.flatnonzero(step + 1 < self.scene.trace.samples)

    def _fail(self, test: int, step: int, reason: str) -> None:
        self.faults[test] = reason
        self.scene.trace.samples[test], self.scene.endings[test] = step + 1, at.DRIVER_FAULT
        # How many of them were written before the fault depends on the batch.
        for values in self.scene.trace.signals.values():
            values[step, test] = np.nan

    def _write_extras(self, command: Command, tests: Any, shape: tuple[int, ...], step: int) -> None:
        commands, signals = self.scene.commands, self.scene.trace.signals
        if command.steering is not None and command.lane_change is not None:
            raise BadCommand("both steering and lane_change; give one of them")
        for name, mode in (("steering", at.STEER), ("lane_change", at.CHOOSE_LANE)):
            if (value := getattr(command, name)) is not None:
                commands[at.COMMAND_LATERAL, tests], commands[at.COMMAND_MODE, tests] = (
                    _numbers(name, value, shape),
                    mode,
                )
        for name, value in dict(command.signals or {}).items():
            if self._is_the_sensors(str(name)):
                raise BadCommand(f"the signal {name!r}, which is Roadtest's where there are sensors")
            if name not in signals:
                taken = sum(not self._is_the_sensors(own) for own in signals)
                if not isinstance(name, str) or name != _encodable(name) or taken >= MOST_SIGNALS:
                    raise BadCommand(
                        f"the signal {name!r}; a driver may have {MOST_SIGNALS} signals, named by strings"
                    )
                signals[name] = np.full((self.scene.trace.states.shape[1], self.tests), np.nan)
            numbers = _numbers(f"signal '{name}'", value, shape)
            # A test that has ended is still shown to a batched driver, but only while others go on.
            running = step + 1 < self.scene.trace.samples[tests]
            signals[name][step, tests] = np.where(running, numbers, np.nan) if shape else numbers

    def _is_the_sensors(self, signal: str) -> bool:
        return self.perceiving is not None and self.perceiving.suite.owns_signal(signal)


class PlainPilot(_Pilot):
    def _drive(self, step: int, time: float, sensed: Floats, surroundings: Surroundings) -> None:
        running, dt, watchdog = self._running(step), self.scene.trace.dt, self.watchdog
        beat, instances, accelerations, sensor_range = (
            watchdog.pulse.beat,
            self.instances,
            [],
            at.SENSOR_RANGE,
        )
        self.scene.commands[at.COMMAND_MODE] = at.FOLLOW_ROUTE
        beats = range(watchdog.calls + 1, watchdog.calls + 1 + len(running))
        watchdog.calls += len(running)
        new = object.__new__
        for beat[0], test, speed, set_speed, gap, lead_speed in zip(
            beats, running.tolist(), *sensed[: at.SENSED_AIM, running].tolist(), strict=True
        ):
            try:
                if watchdog.hangs >= MOST_HANGS:
                    raise Hang(GIVEN_UP)
                if not step:
                    instances[test] = self.driver.fresh()
                # Filled in by hand, as the two constructors would take as long as a simple driver does.
                obs = new(Observation)
                obs.lead = lead = new(Lead)
                lead.present, lead.gap, lead.speed = gap < sensor_range, gap, lead_speed
                obs.time, obs.dt, obs.speed = time, dt, speed
                obs.set_speed, obs._surroundings, obs._tests = set_speed, surroundings, test
                obs._stream = None
                command = instances[test](obs)
                acceleration = (
                    command.acceleration if type(command) is Command else _checked(command).acceleration
                )
                if type(acceleration) is not float:
                    acceleration = float(_numbers("acceleration", acceleration, ()))
                if command.steering is not None or command.lane_change is not None or command.signals:
                    self._write_extras(command, test, (), step)
            except (Exception, SystemExit, Hang) as error:
                self._fail(test, step, describe_fault(error, time))
                acceleration = 0.0
            accelerations.append(acceleration)
        self.scene.commands[at.COMMAND_ACCELERATION, running] = accelerations


class BatchedPilot(_Pilot):
    def _drive(self, step: int, time: float, sensed: Floats, surroundings: Surroundings) -> None:
        # The driver would fail again on the observations of the tests in which it has.
        pending: list[slice | Integers] = [slice(None)]
        if self.faults and not self.driver.keeps_state:
            pending = [running] if len(running := self._running(step)) else []
        doubted = None
        while pending:
            tests = pending.pop()
            try:
                self._call(tests, step, time, self._senses.lent(sensed[: at.SENSED_AIM, tests]), surroundings)
                self.watchdog.mishaps += tests is doubted
            except (Exception, SystemExit, Hang) as error:
                self.watchdog.pulse.beat[0] = 0
                suspects = self._running(step) if isinstance(tests, slice) else np.unique(tests)
                if self.watchdog.exhausted or len(np.unique(self.scene.seeds[tests])) == 1:
                    reason = describe_fault(error, time)
                    for test in suspects.tolist():
                        self._fail(test, step, reason)
                elif self.driver.keeps_state:
                    raise MustSplit from error
                elif tests is not doubted and not isinstance(error, Hang | BadCommand):
                    pending.append(doubted := tests)
                else:
                    pending += narrowed(suspects, error)[::-1]

    def _call(
        self, tests: slice | Integers, step: int, time: float, sensed: Floats, surroundings: Surroundings
    ) -> None:
        if self.watchdog.exhausted:
            raise Hang(GIVEN_UP)
        if self.driver.bridge and not self.instances:
            # To start a program may take longer than a step is given.
            self.instances[0] = self.driver.fresh()
        self.watchdog.calls += 1
        # No watchdog runs for a built-in driver, so the parent would take its compiling for a hang.
        self.watchdog.pulse.beat[0] = 0 if self.driver.built_in else self.watchdog.calls
        if not self.instances:
            self.instances[0] = self.driver.fresh()
        speed, set_speed, gap, lead_speed = sensed[0], sensed[1], sensed[2], sensed[3]
        lead, times = Lead(gap < at.SENSOR_RANGE, gap, lead_speed), np.empty(len(speed))
        times[:] = time
        command = _checked(
            self.instances[0](
                Observation(times, self.scene.trace.dt, speed, set_speed, lead, surroundings, tests)
            )
        )
        self.scene.commands[at.COMMAND_ACCELERATION, tests] = _numbers(
            "acceleration", command.acceleration, speed.shape
        )
        self.scene.commands[at.COMMAND_MODE, tests] = at.FOLLOW_ROUTE
        if command.steering is not None or command.lane_change is not None or command.signals is not None:
            self._write_extras(command, tests, speed.shape, step)


def narrowed(tests: Integers, error: BaseException | None) -> list[Integers]:
    """The groups in which to drive tests again, to find those that caused an error."""
    if isinstance(error, BadCommand) and not isinstance(error, OneForMany):
        # A shape that is wrong for most numbers of tests may be right for some.
        return np.array_split(tests, len(tests))
    parts = len(tests) if isinstance(error, OneForMany) else min(len(tests), 2)
    return [never_alone(part) for part in np.array_split(tests, parts)]


def never_alone(tests: Integers) -> Integers:
    """A single test twice, since for one test the shape (1,) would pass as right."""
    return np.repeat(tests, 2) if len(tests) == 1 else tests


def _checked(command: object) -> Command:
    if not isinstance(command, Command):
        raise BadCommand(f"{type(command).__name__}, not a roadtest.Command")
    return command


def _numbers(name: str, value: Any, shape: tuple[int, ...]) -> Floats:
    numbers = np.asarray(value)
    if numbers.dtype.kind not in "fiub":
        raise BadCommand(f"{type(value).__name__} for {name}, not numbers")
    if numbers.shape not in ((), shape):
        raise (OneForMany if shape and numbers.shape == (1,) else BadCommand)(
            f"the shape {numbers.shape} for {name}, not one number" + (" for each test" if shape else "")
        )
    return numbers


def describe_fault(error: BaseException, time: float) -> str:
    """One line, and then the driver's own traceback."""
    return _encodable(_fault_text(error, time))


def _encodable(text: str) -> str:
    """A lone surrogate, as from a file name that is not UTF-8, can be neither stored nor printed."""
    return text.encode(errors="backslashreplace").decode()


def _fault_text(error: BaseException, time: float) -> str:
    if isinstance(error, BadCommand):
        return f"driver returned {error}\nat {time:g} s"
    if isinstance(error, DriverFault):
        what, newline, detail = str(error).partition("\n")
        return f"driver {what}\nat {time:g} s{':' * bool(detail)}{newline}{detail}"
    if error.args == (GIVEN_UP,):
        return GIVEN_UP
    summary = traceback.TracebackException.from_exception(error)
    summary.stack[:] = [frame for frame in summary.stack if not frame.filename.startswith(_OWN_FOLDER)]
    place = f" in {Path(summary.stack[-1].filename).name}:{summary.stack[-1].lineno}" if summary.stack else ""
    if isinstance(error, Hang) and not summary.stack:
        return f"driver hung: {error}\nat {time:g} s"
    if isinstance(error, Hang):
        return f"driver hung: {error}\nat {time:g} s, in:\n{''.join(summary.stack.format()).rstrip()}"
    return (
        f"driver raised {type(error).__name__}{place}\nat {time:g} s:\n{''.join(summary.format()).rstrip()}"
    )
