"""Python stages that hold their items up."""

import threading
import time


def tenth_of_a_second(items: list[str]) -> list[str]:
    time.sleep(0.1 * len(items))
    return items


def stall(items: list[str]) -> list[str]:
    threading.Event().wait()
    return items
