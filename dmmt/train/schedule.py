"""The learning rate, and when training is over."""

from dataclasses import dataclass
from math import ceil

from dmmt.train.config import TrainConfig


@dataclass(frozen=True)
class Schedule:
    config: TrainConfig
    epoch_samples: int

    @property
    def steps(self) -> int | None:
        config = self.config
        return config.steps or (None if config.minutes else ceil(config.epochs * self.epoch_samples / config.batch))

    @property
    def budget(self) -> list[float | None]:
        return [self.steps, self.config.minutes]

    def spent(self, steps_done: int, seconds: float) -> float:
        """The share of the budget that is used."""
        by_time = seconds / (60 * self.config.minutes) if self.config.minutes else 0
        return max(steps_done / self.steps if self.steps else 0, by_time)

    def decays(self, steps_done: int, seconds: float) -> bool:
        """Whether the next step's rate depends on the budget."""
        return self.config.schedule == "hold" and 1 - self.spent(steps_done, seconds) < self.config.decay_share

    def share_of_peak(self, steps_done: int, seconds: float) -> float:
        warmed = (steps_done + 1) / self.config.warmup_steps
        if self.config.schedule == "inverse_sqrt":
            return min(warmed, warmed**-0.5)
        left = 1 - self.spent(steps_done, seconds)
        return min(warmed, 1) * (left / self.config.decay_share if self.decays(steps_done, seconds) else 1)
