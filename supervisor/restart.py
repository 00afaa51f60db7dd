"""Whether and when a child runs again. No clock and no I/O."""

import random
from enum import StrEnum

from attrs import frozen


class Restart(StrEnum):
    ALWAYS = "always"
    ON_FAILURE = "on-failure"
    NEVER = "never"


@frozen
class RestartPolicy:
    when: Restart
    budget: int | None = 8
    """Restarts in a row, whatever their cause, before giving up. None never gives up."""
    stable_after: float = 30.0
    """A run this long ends the row, so that rare crashes never add up over months."""
    first_delay: float = 0.1
    max_delay: float = 30.0

    def applies(self, *, failed: bool) -> bool:
        return self.when is Restart.ALWAYS or (self.when is Restart.ON_FAILURE and failed)

    def delay(self, restarts_in_a_row: int) -> float | None:
        """Seconds to wait before the next restart, or None once the budget is spent."""
        if self.budget is not None and restarts_in_a_row >= self.budget:
            return None
        if restarts_in_a_row == 0:
            return 0.0
        doublings = min(restarts_in_a_row - 1, 64)  # Unbounded, the power overflows a float.
        # Jitter keeps children that fell together from returning together.
        return min(self.first_delay * 2.0**doublings, self.max_delay) * random.uniform(0.75, 1.0)


NO_RESTART = RestartPolicy(Restart.NEVER)
