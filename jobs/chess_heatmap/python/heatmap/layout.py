"""Where everything goes in the picture, in pixels."""

from dataclasses import dataclass
from functools import cached_property

WHITE, BLACK, DIFFERENCE = range(3)  # The boards, from left to right.


@dataclass(frozen=True)
class Layout:
    """From the top: players, event, legends, headings, boards, file letters, the move."""

    square: int
    boards: int
    flip: bool

    @cached_property
    def unit(self) -> int:
        """The size of ordinary text, and the measure of every margin."""
        return max(10, self.square * 3 // 8)

    @property
    def size(self) -> tuple[int, int]:
        return self.board_left(self.boards) - self.unit // 2, self.caption_top + self.unit * 5 // 2

    @property
    def legend_top(self) -> int:
        return self.unit * 4

    @property
    def legend_bottom(self) -> int:
        return self.legend_top + self.unit * 2 // 3

    @property
    def board_top(self) -> int:
        return self.unit * 8

    @property
    def board_bottom(self) -> int:
        return self.board_top + 8 * self.square

    @property
    def caption_top(self) -> int:
        return self.board_bottom + self.unit * 3 // 2

    def board_left(self, board: int) -> int:
        return self.unit * 3 // 2 + board * (8 * self.square + 2 * self.unit)

    def corner(self, board: int, square: int) -> tuple[int, int]:
        """The top left corner of a square, where a1 is 0, b1 is 1 and h8 is 63."""
        rank, file = divmod(63 - square if self.flip else square, 8)
        left = self.board_left(board) + file * self.square
        return left, self.board_top + (7 - rank) * self.square
