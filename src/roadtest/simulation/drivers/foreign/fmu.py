"""A co-simulation FMU, of FMI 2 or 3, as a driver."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Mapping
from contextlib import closing
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from roadtest.core.errors import InputError, Location
from roadtest.core.extras import import_extra
from roadtest.simulation.drivers.foreign.bridge import Bridge, DriverFault
from roadtest.simulation.drivers.foreign.child import forked
from roadtest.simulation.drivers.foreign.fmu_ports import Ports, ports_of
from roadtest.simulation.drivers.foreign.protocol import Conversation, Partner
from roadtest.simulation.drivers.watchdog import DEFAULT_LIMIT, Hang, Watchdog

_PROBE_STEPS, _PROBE_DT = 20, 0.05


def load_fmu(file: Path, parameters: Mapping[str, Any]) -> Bridge:
    from roadtest.simulation.drivers.foreign.fmu_host import serve, warm_up

    fmpy, place = import_extra("fmpy", "fmu", "this driver", file), Location(str(file))
    folder = Path(tempfile.mkdtemp(prefix="roadtest-fmu-"))
    try:
        model = _unpack(fmpy, file, folder)
        ports = ports_of(model, parameters, place)
        import_module(f"fmpy.fmi{model.fmiVersion[0]}")
        warm_up()
        launch = forked(partial(serve, folder, model, ports))
        alone = model.coSimulation.canBeInstantiatedOnlyOncePerProcess or _shares_state(
            Partner(launch, {}), ports
        )
        partner = Partner(launch, {}, single_use=alone)
    except BaseException as error:
        shutil.rmtree(folder)
        if isinstance(error, DriverFault):
            remedy = f"Export it with a binary for {fmpy.platform}, and install the libraries that it needs."
            raise InputError(f"the FMU cannot be loaded: it {error}", place, remedy) from error
        raise
    weakref.finalize(partner, _remove, folder, os.getpid())
    return Bridge(
        str(file), partial(Conversation, partner, ports.readings, ports.names), (file,), alone=alone
    )


def _unpack(fmpy: Any, file: Path, folder: Path) -> Any:
    place, remedy = Location(str(file)), "Export it for co-simulation, under FMI 2 or 3."
    try:
        model = fmpy.read_model_description(fmpy.extract(file, folder), validate=False)
    except Exception as error:
        cause = f"this is no FMU that can be read: {str(error).replace(str(folder), '')}"
        raise InputError(cause, place, remedy) from error
    if model.fmiVersion[0] not in "23":
        raise InputError(f"this FMU is of FMI {model.fmiVersion}", place, remedy)
    if not model.coSimulation:
        raise InputError("this FMU is not for co-simulation", place, remedy)
    return model


def _shares_state(partner: Partner, ports: Ports) -> bool:
    """Whether an instance answers otherwise beside another, or after it, as one with global variables does.

    Many do not declare that.
    """
    rows = np.random.default_rng(0).uniform(1, 30, (_PROBE_STEPS, 2, len(ports.readings)))
    watchdog, answers = Watchdog(DEFAULT_LIMIT), []
    with closing(partner):
        try:
            for count in (1, 2):
                conversation = Conversation(partner, ports.readings, ports.names)
                watchdog.pulse.beat[0] = count
                with watchdog.watching():
                    answers.append([conversation.step(own[-count:], _PROBE_DT)[-1] for own in rows])
        except (DriverFault, Hang):
            # It may well refuse numbers that no test would give it, but then it does so alone too.
            return bool(answers)
    return not np.array_equal(answers[0], answers[1], equal_nan=True)


def _remove(folder: Path, owner: int) -> None:
    if owner == os.getpid():
        shutil.rmtree(folder, ignore_errors=True)
