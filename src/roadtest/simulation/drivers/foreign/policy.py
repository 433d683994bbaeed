"""An ONNX model as a driver."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from roadtest.core.errors import InputError, Location
from roadtest.core.extras import import_extra
from roadtest.simulation.drivers.foreign import wiring
from roadtest.simulation.drivers.foreign.bridge import Bridge, DriverFault
from roadtest.simulation.drivers.interface import Command, Observation

COLUMNS = (
    *("speed", "set_speed", "lead.gap", "lead.speed", "lead.present", "acceleration"),
    *("lane.offset", "lane.heading", "lane.curvature", "lane.width"),
)
"""A single matrix has the first so many of these, unless it names its own."""
_TYPES = {"float": "float32", "double": "float64"} | {
    name: name for name in ("float16", "int32", "int64", "bool")
}
_ROWS_AT_LEAST = 32
"""Rows are padded to a multiple of this. Vector code rounds a remainder otherwise, and a test's trace
must not depend on its batch."""
_EXTERNAL_FILE = re.compile(rb"\n\x08location\x12([\x01-\x7f])")
"""How protobuf writes the entry that names a file of weights, up to that name's length."""


@dataclass(frozen=True, slots=True)
class _Tensor:
    name: str
    type: str
    shape: tuple[int, ...]
    """Of one test's part."""


@dataclass(frozen=True, slots=True)
class _Policy:
    session: Any
    readings: Sequence[wiring.Reading]
    observed: Sequence[_Tensor]
    states: Mapping[str, _Tensor]
    """The inputs that carry memory, by the outputs that give their next values."""
    results: Sequence[str]
    outputs: Sequence[str]
    """A name for each column of the results."""
    rows: int | None
    """How many a call takes, if that is fixed."""


class _Run:
    def __init__(self, policy: _Policy) -> None:
        self._policy, self._memory = policy, dict[str, np.ndarray]()

    def __call__(self, obs: Observation) -> Command:
        policy, count = self._policy, len(obs.speed)
        table = wiring.observe(obs, policy.readings)
        if missing := -count % (policy.rows or _ROWS_AT_LEAST):
            table = np.concatenate([table, table[:1].repeat(missing, axis=0)])
        self._memory = self._memory or {
            own.name: np.zeros((len(table), *own.shape), own.type) for own in policy.states.values()
        }
        feed, first = dict(self._memory), 0
        for own in policy.observed:
            part, first = table[:, first : first + prod(own.shape)], first + prod(own.shape)
            feed[own.name] = part.astype(own.type).reshape(-1, *own.shape)
        results = self._run(feed, len(table))
        self._memory = {
            own.name: value
            for own, value in zip(policy.states.values(), results[len(policy.results) :], strict=True)
        }
        answer = np.hstack([own.reshape(len(table), -1) for own in results[: len(policy.results)]])
        if answer.shape[1] != len(policy.outputs):
            raise DriverFault(f"returned {answer.shape[1]} numbers for each test, not {len(policy.outputs)}")
        return wiring.command_of(policy.outputs, answer[:count].T)

    def _run(self, feed: dict[str, np.ndarray], count: int) -> list[np.ndarray]:
        policy = self._policy
        size, names = policy.rows or count, [*policy.results, *policy.states]
        try:
            parts = [
                policy.session.run(names, {name: own[first : first + size] for name, own in feed.items()})
                for first in range(0, count, size)
            ]
        except Exception as error:
            raise DriverFault(f"failed in ONNX Runtime\n{error}") from error
        if any(own.shape[:1] != (size,) for own in parts[0]):
            raise DriverFault("returned an output whose first axis is not the tests")
        return parts[0] if len(parts) == 1 else [np.concatenate(own) for own in zip(*parts, strict=True)]


def load_policy(file: Path, parameters: Mapping[str, Any]) -> Bridge:
    place, session, given = Location(str(file)), _session(file), dict(parameters)
    inputs, outputs = (
        {own.name: _tensor(own, place) for own in side}
        for side in (session.get_inputs(), session.get_outputs())
    )
    renamed_in, renamed_out = (
        wiring.renamings(given, "input", inputs),
        wiring.renamings(given, "output", outputs),
    )
    wiring.refuse_unknown(given, ("inputs", "outputs"))
    stated = dict(session.get_modelmeta().custom_metadata_map) | given
    states = {
        later: inputs.pop(name)
        for name in list(inputs)
        if (later := f"{name}_next") in outputs and name not in renamed_in
    }
    results = [own for own in outputs.values() if own.name not in states]
    sizes = [own.shape[0] for own in session.get_inputs() if isinstance(own.shape[0], int)]
    policy = _Policy(
        session,
        _readings(list(inputs.values()), renamed_in, _listed(stated.get("inputs")), place),
        list(inputs.values()),
        states,
        [own.name for own in results],
        _outputs(results, renamed_out, _listed(stated.get("outputs")), place),
        sizes[0] if sizes else None,
    )
    return Bridge(str(file), partial(_Run, policy), (file, *_weights(file)))


def _session(file: Path) -> Any:
    # The official builds report to their maker unless they are told otherwise, before they are imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    runtime = import_extra("onnxruntime", "onnx", "this driver", file)
    runtime.disable_telemetry_events()
    options = runtime.SessionOptions()
    # Threads would not survive into forked workers.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    try:
        return runtime.InferenceSession(str(file), options, providers=["CPUExecutionProvider"])
    except Exception as error:
        cause = f"ONNX Runtime cannot load this model: {str(error).rpartition(' : ')[2].strip()}"
        raise InputError(cause, Location(str(file)), "Export it again.") from error


def _tensor(described: Any, place: Location) -> _Tensor:
    kind = _TYPES.get(described.type.removeprefix("tensor(").removesuffix(")"))
    if not kind or not described.shape or not all(isinstance(own, int) for own in described.shape[1:]):
        remedy = "Export tensors of numbers whose first axis is the tests, and whose other axes are fixed."
        raise InputError(
            f"'{described.name}' is a {described.type} of shape {described.shape}", place, remedy
        )
    return _Tensor(described.name, kind, tuple(described.shape[1:]))


def _listed(names: object) -> list[str]:
    return re.findall(r"[^\s,]+", str(names or ""))


def _readings(
    inputs: Sequence[_Tensor], renamed: Mapping[str, str], listed: Sequence[str], place: Location
) -> list[wiring.Reading]:
    count = sum(prod(own.shape) for own in inputs)
    if not listed:
        try:
            return [
                reading
                for own in inputs
                for remedy in [f"Say what it is with --driver-param input.{own.name}=FIELD."]
                for reading in wiring.readings(
                    renamed.get(own.name, own.name), place, remedy, prod(own.shape)
                )
            ]
        except InputError:
            if len(inputs) != 1 or renamed:
                raise
    found = [reading for name in listed or COLUMNS[:count] for reading in wiring.readings(name, place)]
    if len(found) != count:
        remedy = "Name each column, as in --driver-param 'inputs=speed,lead.gap,objects.x[1..4]'."
        raise InputError(f"the model takes {count} numbers for each test, not {len(found)}", place, remedy)
    return found


def _outputs(
    results: Sequence[_Tensor], renamed: Mapping[str, str], listed: Sequence[str], place: Location
) -> tuple[str, ...]:
    names = [
        name
        for own in results
        for name in wiring.column_names(renamed.get(own.name, own.name), prod(own.shape))
    ]
    if listed and len(listed) != len(names):
        cause = f"the model gives {len(names)} numbers for each test, not {len(listed)}"
        raise InputError(cause, place, "Name each of them in `outputs`.")
    is_matrix = (
        len(results) == 1 and len(names) <= 2 and not renamed and names[0].lower() not in wiring.COMMANDS
    )
    remedy = "Name its columns, as in --driver-param outputs=acceleration,steering,value."
    return wiring.output_names(
        listed or (wiring.COMMANDS[: len(names)] if is_matrix else names), place, remedy
    )


def _weights(file: Path) -> list[Path]:
    """The files beside a model in which it keeps its weights."""
    text = file.read_bytes()
    names = {text[found.end() : found.end() + found[1][0]] for found in _EXTERNAL_FILE.finditer(text)}
    paths = (file.parent / os.fsdecode(name) for name in sorted(names))
    return [path for path in paths if path.is_file()]
