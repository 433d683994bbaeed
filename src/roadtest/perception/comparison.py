"""Two results side by side. Numbers from different oracles, or from different references, do not compare."""

from dataclasses import asdict, dataclass
from typing import Any

from roadtest.core.display import Glance, Shown, plain_values
from roadtest.perception.checklist.card import differences
from roadtest.perception.metrics.scores import WATCHED


@dataclass(frozen=True, slots=True)
class Comparison(Shown):
    oracles: tuple[str, str]
    fingerprints: tuple[str, str]
    same_oracle: bool
    differences: list[str]
    """The sections in which the oracles differ."""
    same_reference: bool
    overall: dict[str, tuple[float | None, float | None]]
    classes: dict[str, dict[str, tuple[float | None, float | None]]]

    @classmethod
    def of(cls, first: dict[str, Any], second: dict[str, Any]) -> "Comparison":
        """From the JSON of two evaluations."""
        return cls(
            (first["oracle"]["name"], second["oracle"]["name"]),
            (first["fingerprint"], second["fingerprint"]),
            first["fingerprint"] == second["fingerprint"],
            differences(first["oracle"]["in_force"], second["oracle"]["in_force"]),
            first["reference"]["digest"] == second["reference"]["digest"],
            _side_by_side(first["overall"], second["overall"]),
            {
                name: _side_by_side(first["classes"].get(name, {}), second["classes"].get(name, {}))
                for name in first["classes"] | second["classes"]
            },
        )

    @property
    def comparable(self) -> bool:
        return self.same_oracle and self.same_reference

    def to_json(self) -> dict[str, Any]:
        return {"comparable": self.comparable} | asdict(self)

    def glance(self) -> Glance:
        table = [("", "first", "second"), *((name, *pair) for name, pair in self.overall.items())]
        verdict = ("none", "") if self.comparable else ("not_reached", "Not comparable")
        return Glance(plain_values(self.to_json()), [table] * self.comparable, *verdict)


def _side_by_side(
    first: dict[str, Any], second: dict[str, Any]
) -> dict[str, tuple[float | None, float | None]]:
    def value(scores: dict[str, Any], name: str) -> float | None:
        return None if name in scores.get("undefined", ()) else scores.get(name)

    pairs = {name: (value(first, name), value(second, name)) for name in WATCHED}
    return {name: pair for name, pair in pairs.items() if pair != (None, None)}
