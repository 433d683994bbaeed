"""Reading an exposure file: how often a scenario occurs, and with which values."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from roadtest.core.arrays import Floats
from roadtest.core.errors import InputError, Location, suggest
from roadtest.core.settings_files import locate_keys, read_toml
from roadtest.core.units import NUMBER, Dimension, parse_quantity
from roadtest.scenario.generation.completion import drawn_ranges
from roadtest.scenario.generation.generator import Generator
from roadtest.scenario.model import ValueType

_RATES = ("per_hour", "per_km", "occurrences", "hours", "kilometres", "recorded_hours")
_COPULA = ("correlated", "correlation")
_LISTED = "rv_discrete"
_EXAMPLE = (
    'Write a table for each parameter: [gap], and under it distribution = "norm", loc = "40m", scale = "5m".'
)
_TOO_SLOW, _MOST_SUMMED = ("studentized_range", "levy_stable"), 100_000


@dataclass(frozen=True, slots=True)
class Marginal:
    name: str
    distribution: Any
    """Frozen, of `scipy.stats`; in SI units, and for a choice of its members' indices."""
    discrete: bool
    samples: int | None
    """How many observations it was fitted to."""
    location: Location


@dataclass(frozen=True, slots=True)
class Exposure:
    text: str
    marginals: tuple[Marginal, ...]
    correlation: Floats
    """Of the marginals' normal scores."""
    per_hour: float | None
    per_km: float | None
    occurrences: int | None
    """How many the rates were counted from."""


def read_exposure(path: Path, generator: Generator) -> Exposure:
    return _Reader(path, generator).exposure()


class _Reader:
    def __init__(self, path: Path, generator: Generator) -> None:
        self._path, self._types, self._given = path, generator.columns, drawn_ranges(generator)
        self._text, self._tables = read_toml(path, "the exposure", _EXAMPLE)

    def exposure(self) -> Exposure:
        plain = {key: value for key, value in self._tables.items() if not isinstance(value, dict)}
        for key in plain:
            if key not in (*_RATES, *_COPULA):
                remedy = _EXAMPLE if key in self._types else suggest(key, (*_RATES, *_COPULA))
                raise self._error(f"unknown key '{key}'", remedy, key)
        rates = {key: self._positive(plain[key], key) for key in _RATES if key in plain}
        marginals = tuple(self._marginal(*each) for each in _parameters(self._tables))
        per_hour, per_km = (
            rates.get(
                rate, rates["occurrences"] / rates[span] if {span, "occurrences"} <= rates.keys() else None
            )
            for rate, span in (("per_hour", "hours"), ("per_km", "kilometres"))
        )
        if not marginals and per_hour is per_km is None:
            raise InputError(
                "this file gives no distribution and no rate", Location(str(self._path)), _EXAMPLE
            )
        correlation = self._correlation(plain, [each.name for each in marginals])
        return Exposure(
            self._text, marginals, correlation, per_hour, per_km, round(rates.get("occurrences", 0)) or None
        )

    def _marginal(self, name: str, table: dict[str, Any]) -> Marginal:
        key, kind = name.rpartition(".")[2], self._types.get(name)
        if kind is None:
            raise self._error(f"the scenario has no parameter '{name}'", suggest(name, self._given), key)
        if name not in self._given:
            remedy = f"Give a distribution to those, or state its range with --set '{name}=[LOW..HIGH]'."
            raise self._error(f"'{name}' is worked out from other parameters", remedy, key)
        arguments = dict(table)
        family, samples = arguments.pop("distribution", None), arguments.pop("samples", None)
        if not isinstance(family, str):
            raise self._error(f"'{name}' names no distribution", _EXAMPLE, key)
        if samples is not None and self._positive(samples, key, "samples") < 3:
            raise self._error(
                "a fit needs at least 3 samples", "Remove the line if it is exact.", key, "samples"
            )
        if family.lower() == _LISTED:
            frozen = self._listed(key, kind, arguments)
        else:
            frozen = self._named(key, kind, family.lower(), arguments)
        discrete = isinstance(getattr(frozen, "dist", frozen), stats.rv_discrete)
        if kind.kind != "real" and not discrete:
            remedy = f'Use a discrete one, such as "{_LISTED}" with values and probabilities.'
            raise self._error(
                f"'{name}' takes only some values, and {family} is continuous", remedy, key, "distribution"
            )
        return Marginal(name, frozen, discrete, samples and int(samples), self._at(key))

    def _named(self, key: str, kind: ValueType, family: str, arguments: dict[str, Any]) -> Any:
        families = {
            name: own
            for name, own in vars(stats).items()
            if isinstance(own, stats.rv_continuous | stats.rv_discrete)
        }
        if family not in families:
            remedy = suggest(family, [*families, _LISTED])
            raise self._error(f"scipy.stats has no distribution '{family}'", remedy, key, "distribution")
        if family in _TOO_SLOW:
            cause = f"SciPy takes too long to draw from {family}"
            raise self._error(cause, "Use a similar one, such as t or johnsonsu.", key, "distribution")
        shapes = (families[family].shapes or "").replace(",", " ").split()
        self._check_keys(
            key,
            family,
            arguments,
            shapes,
            ["loc", *["scale"] * isinstance(families[family], stats.rv_continuous)],
        )
        numbers = {
            name: self._number(value, NUMBER if name in shapes else kind.dimension, key, name)
            for name, value in arguments.items()
        }
        if isinstance(scale := arguments.get("scale"), str):
            # A spread of temperatures has no offset.
            numbers["scale"] -= self._number(
                "0" + scale.lstrip("+-.0123456789eE "), kind.dimension, key, "scale"
            )
        frozen = families[family](**numbers)
        if _is_too_wide(frozen):
            cause = f"this {family} spreads over more than {_MOST_SUMMED:,} values"
            raise self._error(cause, "Use a narrower one.", key, "distribution")
        if not np.isfinite(frozen.ppf(0.5)):
            remedy = f"See scipy.stats.{family}; a scale must be above 0."
            raise self._error(f"these arguments are not valid for {family}", remedy, key, "distribution")
        return frozen

    def _listed(self, key: str, kind: ValueType, arguments: dict[str, Any]) -> Any:
        self._check_keys(key, _LISTED, arguments, ["values", "probabilities"], [])
        values, chances = arguments["values"], arguments["probabilities"]
        if not (isinstance(values, list) and isinstance(chances, list) and 0 < len(values) == len(chances)):
            raise self._error(
                "there must be as many probabilities as values", "Give two lists.", key, "values"
            )
        members = kind.members or ("false", "true") * (kind.kind == "boolean")
        words = [str(value).lower() if isinstance(value, bool) else value for value in values]
        if members and (odd := [word for word in words if word not in members]):
            raise self._error(f"it cannot be '{odd[0]}'", suggest(str(odd[0]), members), key, "values")
        numbers = [
            members.index(own) if members else self._number(own, kind.dimension, key, "values")
            for own in words
        ]
        shares = np.array([self._number(own, NUMBER, key, "probabilities") for own in chances])
        if (shares < 0).any() or abs(shares.sum() - 1) > 1e-3:
            cause = f"the probabilities must not be negative and must add up to 1, not {shares.sum():g}"
            raise self._error(cause, "", key, "probabilities")
        if len(set(numbers)) < len(numbers) or (kind.kind == "integer" and any(own % 1 for own in numbers)):
            raise self._error("the values must differ, and be whole if the parameter is", "", key, "values")
        return stats.rv_discrete(values=(numbers, shares / shares.sum()))

    def _correlation(self, plain: dict[str, Any], names: list[str]) -> Floats:
        whole, (listed, rows) = np.eye(len(names)), (plain.get(key) for key in _COPULA)
        if listed is rows is None:
            return whole
        remedy = (
            'Write correlated = ["gap", "speed"] and correlation = [[1, 0.5], [0.5, 1]] above the tables.'
        )
        if not (isinstance(listed, list) and isinstance(rows, list) and listed):
            raise self._error(
                "correlated and correlation are two lists that go together", remedy, _COPULA[listed is None]
            )
        for name in listed:
            if name not in names or listed.count(name) > 1:
                cause = f"'{name}' is named twice" if name in names else f"'{name}' has no distribution here"
                raise self._error(cause, suggest(str(name), names), "correlated")
        if len(rows) != len(listed) or not all(
            isinstance(row, list) and len(row) == len(listed) for row in rows
        ):
            raise self._error(
                f"the matrix must have {len(listed)} rows of {len(listed)}", remedy, "correlation"
            )
        matrix = np.array([[self._number(own, NUMBER, "correlation") for own in row] for row in rows])
        for broken, cause in (
            (not np.allclose(matrix, matrix.T), "is not symmetric"),
            (not np.allclose(np.diag(matrix), 1), "must have 1 on its diagonal"),
            (
                np.linalg.eigvalsh(matrix).min() < 1e-9,
                "is not positive definite: no values can be correlated so",
            ),
        ):
            if broken:
                raise self._error(f"the correlation matrix {cause}", "", "correlation")
        places = [names.index(name) for name in listed]
        whole[np.ix_(places, places)] = matrix
        return whole

    def _check_keys(
        self, key: str, family: str, given: Mapping[str, Any], needed: list[str], others: list[str]
    ) -> None:
        for name in given:
            if name not in (*needed, *others):
                remedy = (
                    f"Put {name} above the first table."
                    if name in (*_RATES, *_COPULA)
                    else suggest(name, needed + others)
                )
                raise self._error(f"{family} takes no '{name}'", remedy, key, name)
        if missing := [name for name in needed if name not in given]:
            raise self._error(f"{family} needs '{missing[0]}'", "", key, "distribution")

    def _number(self, value: Any, dimension: Dimension, *keys: str) -> float:
        number = parse_quantity(value, self._at(*keys), dimension) if isinstance(value, str) else value
        if isinstance(number, bool) or not isinstance(number, int | float) or np.isnan(number):
            raise self._error(
                f"{value!r} is not a number", 'Write one in SI units, or with its unit: "40m".', *keys
            )
        return float(number)

    def _positive(self, value: Any, *keys: str) -> float:
        if not 0 < (number := self._number(value, NUMBER, *keys)) < np.inf:
            remedy = "A count of none gives no rate, only a bound: per_hour = 3 / hours, with 95% confidence."
            raise self._error(f"{keys[-1]} must be above 0", remedy * (keys[-1] == "occurrences"), *keys)
        return number

    def _at(self, *keys: str) -> Location:
        return locate_keys(self._path, self._text, list(keys))

    def _error(self, cause: str, remedy: str, *keys: str) -> InputError:
        return InputError(cause, self._at(*keys), remedy)


def _parameters(tables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """A name with dots in it reads as tables within tables."""
    for key, table in tables.items():
        if isinstance(table, dict):
            own = {name: value for name, value in table.items() if not isinstance(value, dict)}
            if own or not table:
                yield prefix + key, own
            yield from _parameters(table, f"{prefix}{key}.")


def _is_too_wide(frozen: Any) -> bool:
    """Where SciPy has no formula for a discrete distribution, it sums over all values below a quantile."""
    if not isinstance(frozen.dist, stats.rv_discrete) or "_cdf" in vars(type(frozen.dist)):
        return False
    return bool(frozen.pmf(frozen.support()[0] + np.arange(_MOST_SUMMED)).sum() < 1 - 1e-8)
