"""The entries of a file that give no event, and what the user is told of them."""

import logging
from dataclasses import dataclass, field

from pitchspot.errors import FormatError
from pitchspot.formats.text import listed

log = logging.getLogger(__name__)

_FAULTS_SHOWN = 10


@dataclass
class LeftOut:
    faults: list[str] = field(default_factory=list)  # a line for each entry that cannot be read
    period_marks: list[str] = field(default_factory=list)
    totals: list[str] = field(default_factory=list)  # the rows that add up those above
    early: list[str] = field(default_factory=list)  # the classes of spans that end before the video starts

    def report(self, name: object, read: int) -> None:
        """An entry that cannot be read costs only itself, unless none was `read`."""
        if self.faults and not read:
            raise FormatError(self.faults[0])
        for fault in self.faults[:_FAULTS_SHOWN]:
            log.warning(f"{fault}; left out")
        if (more := len(self.faults) - _FAULTS_SHOWN) > 0:
            log.warning(f"{name}: {more:,} more cannot be read, and are left out")
        if self.period_marks:
            log.info(f"{name}: these mark the halves and are no events: {listed(set(self.period_marks))}")
        for row in self.totals:
            log.info(f"{row}: is a total, and no event")
        if self.early:
            log.info(f"{name}: left out {len(self.early)} from before the video: {listed(set(self.early))}")
