"""The Python stage of the latency benchmark."""


def handle(items: list[str]) -> list[str]:
    return items
