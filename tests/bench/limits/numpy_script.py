"""Pi3 as one would write it without an engine: one process that makes chunks and counts them."""

import sys

import pi3

from bench import points


def main(count: int) -> None:
    inside = sum(int(pi3.count(*points.columns(*span))[0]) for span in points.spans(count))
    print("result", 4 * inside / count)


if __name__ == "__main__":
    main(int(sys.argv[1]))
