"""Pages by offset and limit."""

from attrs import frozen

from ..inputs import Forgiving

LARGEST_PAGE = 10_000
_LARGEST_OFFSET = 2**62


@frozen
class PageQuery(Forgiving):
    offset: int = 0
    limit: int = 0
    """Above 10,000 it is lowered. A value that cannot be used means the default."""

    def bounds(self, default_limit: int) -> tuple[int, int]:
        return (
            min(max(self.offset, 0), _LARGEST_OFFSET),
            min(self.limit, LARGEST_PAGE) if self.limit > 0 else default_limit,
        )
