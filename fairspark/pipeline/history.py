"""A gate's tallies by period: those that were just counted, and stored ones for the rest."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

from fairspark.measures.timeline import Timeline, without_bins
from fairspark.model.spec import Spec
from fairspark.model.tally import Tally
from fairspark.store.store import added_up

Loader = Callable[[Sequence[str]], Iterable[tuple[str, Tally]]]


class History:
    """It holds in memory only the periods that it is told to keep."""

    def __init__(self, spec: Spec, stored: Iterable[str], load: Loader) -> None:
        self._spec, self._load, self.known = spec, load, set(stored)
        self._kept: set[str] = set()
        self._held: dict[str, Tally] = {}
        self._flat: dict[str, Tally] = {}

    def add(self, period: str, tally: Tally) -> None:
        self.known.add(period)
        self._held[period] = tally
        self._flat.pop(period, None)

    def keep_only(self, periods: Iterable[str]) -> None:
        """Any other that was added must have been saved, or be of no more use."""
        self._kept = set(periods)
        self._held = {period: tally for period, tally in self._held.items() if period in self._kept}
        self._flat = {period: tally for period, tally in self._flat.items() if period in self._kept}

    def present(self, periods: Iterable[str]) -> list[str]:
        return [period for period in periods if period in self.known]

    def tallies(self, periods: Sequence[str]) -> Iterator[tuple[str, Tally]]:
        """In any order."""
        yield from ((period, self._held[period]) for period in periods if period in self._held)
        if lacking := [period for period in self.present(periods) if period not in self._held]:
            for period, tally in self._load(lacking):
                if period in self._kept:
                    self._held[period] = tally
                yield period, tally

    def total(self, periods: Sequence[str]) -> Tally:
        tallies = (tally for _, tally in self.tallies(periods))
        return added_up(chain([next(tallies, None) or Tally.empty(self._spec)], tallies)).under(self._spec)

    def flat(self, periods: Sequence[str]) -> dict[str, Tally]:
        """Without score bins, and in order."""
        lacking = [period for period in periods if period not in self._flat]
        self._flat |= {
            period: without_bins(tally).under(self._spec) for period, tally in self.tallies(lacking)
        }
        return {period: self._flat[period] for period in periods if period in self._flat}

    def timeline(self, periods: Sequence[str], has_bins: bool) -> Timeline:
        found = dict(self.tallies(periods)) if has_bins else self.flat(periods)
        present = [period for period in periods if period in found]
        return Timeline(
            present, [found[period].under(self._spec) for period in present] or [Tally.empty(self._spec)]
        )
