"""How much an agent may do without asking."""

from enum import StrEnum


class Autonomy(StrEnum):
    """From least to most."""

    SUPERVISED = "supervised"
    BASIC = "basic"
    SEMI = "semi"
    FULL = "full"
    YOLO = "yolo"

    @property
    def level(self) -> int:
        return list(Autonomy).index(self)
