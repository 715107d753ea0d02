"""Says of each point "x,y" whether it lies in the unit circle."""


def handle(points: list[str]) -> list[str]:
    verdicts = []
    for point in points:
        x, y = map(float, point.split(","))
        verdicts.append("1" if x * x + y * y <= 1 else "0")
    return verdicts
