"""One test, written as a scenario file that gives that test and no other."""

import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from roadtest.campaign.header import header_line, with_header
from roadtest.campaign.manifest import SENSOR_FILE
from roadtest.campaign.runner import Bench
from roadtest.campaign.setup import Setup, Situation
from roadtest.campaign.store import INPUTS
from roadtest.core.arrays import Columns
from roadtest.core.errors import InputError
from roadtest.core.files import write_whole, writing
from roadtest.language.requirements import read_requirements
from roadtest.methods.triage.features import Feature
from roadtest.motion.vehicle import Vehicle
from roadtest.scenario.generation.pins import SEED, STYLE
from roadtest.simulation.backends.choice import BUILT_IN, IN_PROCESS

_ONE_BY_ONE = 4


def write_regression(
    bench: Bench, path: Path, comment: str, features: dict[str, Feature], row: Columns, pinned: list[str]
) -> Columns | None:
    """Gives the row that the file then yields, or None, and no file, if that is not the wanted one.

    `pinned` names the values to state; more are added until the rest follow from them.
    """
    draft = _Draft(bench, path, comment)
    declared = [name for name, own in features.items() if own.declared and name.isidentifier()]
    numbers = [name for name in declared if features[name].column.kind != "choice"]
    # A keep is the plainest way to state a value, but a string or a nested scenario may not take one.
    for kept in dict.fromkeys(map(tuple, (declared, numbers, []))):
        names = list(pinned)
        for attempt in range(_ONE_BY_ONE + 2):
            draft.write({name: features[name].literal(float(row[name][0])) for name in names}, kept)
            try:
                made = Setup(draft.situation()).generator().rows(0, 0, 32)
            except InputError:
                break
            # A value that is stated outright, or that is 0 in every test, may no longer be a column.
            made = {name: row[name] for name in names} | made | {SEED: made[SEED][:1]}
            differing = [
                name
                for name in features
                if np.isfinite(row[name][0]) and not np.allclose(made.get(name, 0.0), row[name][0], 0, 1e-6)
            ]
            if not differing:
                return {name: made.get(name, row[name])[:1] for name in features}
            fresh = sorted((name for name in differing if name not in names), key=lambda name: name != STYLE)
            names += fresh[:1] if attempt < _ONE_BY_ONE else fresh
    with writing(path):
        path.unlink()
    return None


@dataclass
class _Draft:
    bench: Bench
    path: Path
    comment: str
    _copied: set[str] = field(default_factory=set)

    def situation(self) -> Situation:
        own = self.bench.job.setup.situation
        return with_header(
            Situation(
                self.path, allow_external=own.allow_external, sensors=own.sensors, simulator=own.simulator
            )
        )

    def write(self, values: dict[str, str], kept: tuple[str, ...]) -> None:
        setup, manifest = self.bench.job.setup, self.bench.manifest
        keeps = {name: own for name, own in values.items() if name in kept}
        given = dict(text.split("=", 1) for text in setup.situation.settings)
        settings = {name: own for name, own in (given | values).items() if name in given or name not in keeps}
        lines = [
            *(f"# {line}" for line in self.comment.splitlines()),
            f"# Run it with: roadtest run {self.path.name} --tests 1 --driver DRIVER"
            + f" --simulator {manifest.simulator}" * (manifest.simulator not in (BUILT_IN, *IN_PROCESS)),
            *self._options(),
            *(header_line("set", f"{name}={value}") for name, value in settings.items()),
            "",
            self._body(),
        ]
        if keeps:
            lines += [
                "",
                f"extend {manifest.scenario}:",
                *(f"    keep({a} == {b})" for a, b in keeps.items()),
            ]
        write_whole(self.path, "\n".join([*lines, ""]).encode())

    def _body(self) -> str:
        """The scenario's own text if it is one file, so that the test can be moved alone."""
        setup, manifest = self.bench.job.setup, self.bench.manifest
        if len(setup.loaded.files) == 1 + len(manifest.mixed_files) and setup.situation.file.suffix == ".osc":
            text = (self.bench.store.folder / manifest.scenario_file).read_text(encoding="utf-8-sig")
            return re.sub(r"\A(\s*#.*\n)*\s*", "", text).rstrip()
        return f'import "{self._copy(manifest.scenario_file)}"'

    def _options(self) -> list[str]:
        manifest, own, usual = self.bench.manifest, self.bench.job.setup.situation, Situation(self.path)
        settings = [
            f"{name}={value}" for name, value in manifest.simulator_settings.items() if value is not None
        ]
        options = [
            ("scenario", own.entry or ("" if self._body()[:8] != 'import "' else self._entry())),
            ("ego", own.ego),
            *(("mix", self._copy(file)) for file in manifest.mixed_files),
            ("map", self._copy(manifest.map_file) if manifest.map_file else manifest.map),
            ("dt", own.dt != usual.dt and own.dt),
            ("aftermath", own.aftermath != usual.aftermath and str(own.aftermath)),
            ("vehicle", own.vehicle != Vehicle() and self._vehicle(own.vehicle)),
            ("sensor", own.sensors and self._copy(SENSOR_FILE)),
            ("simulator", manifest.simulator in IN_PROCESS and " ".join([manifest.simulator, *settings])),
        ]
        for source in own.requirements:
            lines = [line for line in source.text.splitlines() if line.strip()]
            bare = source.name == read_requirements("true").name
            options += [("require", " ".join(lines))] if bare else [("stl", line) for line in lines]
        return [header_line(name, str(value)) for name, value in options if value]

    def _entry(self) -> str:
        return "" if self.bench.manifest.mixed_files else self.bench.manifest.scenario

    def _vehicle(self, vehicle: Vehicle) -> str:
        lines = [f"{name} = {value!r}\n" for name, value in asdict(vehicle).items() if value is not None]
        write_whole(self.path.parent / INPUTS / "vehicle.toml", "".join(lines).encode())
        return f"{INPUTS}/vehicle.toml"

    def _copy(self, file: str) -> str:
        """Puts the campaign's inputs beside the regression tests, so that their folder can be moved."""
        folder = self.bench.store.folder
        for source in () if self._copied else filter(Path.is_file, (folder / INPUTS).rglob("*")):
            write_whole(self.path.parent / source.relative_to(folder), source.read_bytes())
        self._copied.add(file)
        return file
