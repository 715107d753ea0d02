"""Each worker's own estimate of Pi, from the points that happened to reach it."""

inside = 0
total = 0


def handle(points: list[str]) -> list[str]:
    global inside, total
    estimates = []
    for point in points:
        x, y = map(float, point.split(","))
        inside += x * x + y * y <= 1
        total += 1
        estimates.append(str(4 * inside / total))
    return estimates
