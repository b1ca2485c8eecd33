"""When the kernels are used. A short log would not repay loading them, let alone compiling them."""


class Threshold:
    def __init__(self) -> None:
        self.lines_left = 20_000

    def count(self, lines: int) -> None:
        self.lines_left -= lines

    @property
    def is_passed(self) -> bool:
        return self.lines_left <= 0


threshold = Threshold()
