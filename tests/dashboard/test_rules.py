"""The page's rules for graphs that the shipped jobs do not have."""

import random


def stages(*rows):
    return [
        {"name": name, "inputs": inputs, "load": load, "pressure": pressure}
        for name, inputs, load, pressure in rows
    ]


def test_the_bottleneck_is_the_stage_that_holds_up_the_others(member, page):
    cases = {
        None: stages(("source", [], 0.1, 0), ("sink", [0], 0.5, 0.1)),
        "busy source": stages(("busy source", [], 0.95, 0), ("sink", [0], 0.02, 0)),
        "last full": stages(
            ("source", [], 0.9, 0.6), ("last full", [0], 0.3, 0.9), ("sink", [1], 0.32, 0)
        ),
        "heaviest fused": stages(
            ("source", [], 0.05, 0.9),
            ("fused", [0], 0.3, 0),
            ("heaviest fused", [1], 0.6, 0),
            ("other source", [], 0.8, 0),
        ),
    }
    page.show(member)
    for expected, graph in cases.items():
        found = page.call("bottleneck.js", "findBottleneck", graph)
        assert (found and found["name"]) == expected


def test_no_edge_runs_through_another_stage(member, page):
    page.show(member)
    generator = random.Random(1)
    for _ in range(40):
        inputs = [generator.sample(range(i), min(i, generator.randrange(3))) for i in range(12)]
        lanes = page.call("rails.js", "assignLanes", [{"inputs": each} for each in inputs])
        for reader, writers in enumerate(inputs):
            for writer in writers:
                assert lanes[writer] not in lanes[writer + 1 : reader], inputs
