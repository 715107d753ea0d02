"""Turns a graph into the nodes of pipeline.proto: fuses functions, and names every node."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from headrace._graph import Graph, Layout, Message, Operation, Output, Ref, Stage, Step


@dataclass(eq=False)
class Node:
    operation: Operation
    inputs: list[tuple[Node, str]]
    layout: Layout
    name: str = ""
    stage_name: str = ""
    consumers: list[tuple[Node, str]] = field(default_factory=list)
    # The functions of one call, which all share this list.
    chain: list[Node] = field(default_factory=list)

    @property
    def step(self) -> Step:
        assert self.operation.step is not None
        return self.operation.step

    @property
    def input_layout(self) -> Layout:
        source, port = self.inputs[0]
        if port == "LATE":
            return source.input_layout
        return source.layout if port == "MAIN" else Output(source.operation, port).layout

    def fed(self, port: str = "MAIN") -> list[Node]:
        return [node for node, its_port in self.consumers if its_port == port]


def nodes_of(graph: Graph) -> list[Node]:
    """In the plan's order."""
    made: dict[Operation, Node] = {}
    for operation in graph.operations:
        inputs = [(made[each.operation], each.port) for each in operation.inputs]
        node = made[operation] = Node(operation, inputs, operation.layout)
        for source, port in inputs:
            source.consumers.append((node, port))
    nodes = list(made.values())
    for node in made.values():
        if node.operation.kind == "check":
            node.layout = node.input_layout
        if node.operation.step:
            _overtake_timestamps(node)
            _fuse(node, nodes)
        elif node.operation.kind in ("stamp", "spread"):  # They hand on every column.
            node.layout = node.input_layout
    _name(nodes)
    return nodes


def _only_feeds(source: Node, node: Node) -> bool:
    return source.fed() == [node]


def _overtake_timestamps(node: Node) -> None:
    """A key's function need not wait for the timestamps, and can then join the call before them."""
    stamp = node.inputs[0][0]
    if node.step.kind != "field" or stamp.operation.kind != "stamp" or not _only_feeds(stamp, node):
        return
    before = stamp.inputs[0][0]
    if not before.chain or not _only_feeds(before, stamp):
        return
    after = node.fed()
    for source, fed in ((before, [node]), (node, [stamp]), (stamp, after)):
        others = [each for each in source.consumers if each[1] != "MAIN"]
        source.consumers = others + [(each, "MAIN") for each in fed]
    for consumer in after:
        consumer.inputs = [
            (stamp, "MAIN") if each == (node, "MAIN") else each for each in consumer.inputs
        ]
    node.inputs, stamp.inputs = [(before, "MAIN")], [(node, "MAIN")]
    stamp.layout = node.layout = replace(
        node.layout, extras=before.layout.extras + node.step.computes
    )


def _fuse(node: Node, nodes: list[Node]) -> None:
    before, port = node.inputs[0]
    chain, step = before.chain, node.step
    settings = [each.step.settings for each in (*chain, node) if each.step.settings is not None]
    if (
        not chain
        or port != "MAIN"
        or step.leads is not None
        or not _only_feeds(before, node)
        or any(each != settings[0] for each in settings)
        or (step.kind == "map-batches" and (chain[0].step.leads or {}).get("state"))
    ):
        node.chain = [node]
        if step.kind == "totals":  # It hands on what its input has.
            node.layout = replace(node.layout, extras=before.layout.extras + step.computes)
        return
    chain.append(node)
    node.chain = chain
    if step.kind == "field":
        node.layout = replace(node.layout, extras=before.layout.extras + step.computes)
    nodes.remove(node)
    nodes.insert(nodes.index(before) + 1, node)


def _name(nodes: list[Node]) -> None:
    stages = dict.fromkeys(node.operation.stage for node in nodes)
    taken = {stage.name for stage in stages}
    counts: Counter[str] = Counter()

    def free(stem: str) -> str:
        while True:
            counts[stem] += 1
            name = stem if counts[stem] == 1 else f"{stem}-{counts[stem]}"
            if name not in taken:
                taken.add(name)
                return name

    names: dict[Stage, str] = {stage: stage.name or free(stage.kind) for stage in stages}
    for node in nodes:
        node.stage_name = names[node.operation.stage]
        role = node.operation.role
        node.name = free(f"{node.stage_name}.{role}") if role else node.stage_name


def messages_of(nodes: list[Node], encode: Callable[[Any], str]) -> Iterator[Message]:
    """`encode` gives a value as JSON has bytes."""
    index = {node: at for at, node in enumerate(nodes)}

    def layout_of(layout: Layout) -> Message:
        return {
            "item": layout.item.message(encode),
            "spread": layout.spread,
            "extras": len(layout.extras),
        }

    for node in nodes:
        operation = node.operation
        kind, settings = operation.kind, operation.settings
        if node.chain and node is node.chain[0]:
            settings = _call(node.chain) | {"results": layout_of(node.chain[-1].layout)}
        elif node.chain:
            kind, settings = "fused", {}
        yield {
            "name": node.name,
            "named": operation.stage.name is not None,
            "part_of": node.stage_name if operation.role else "",
            "inputs": [{"node": index[source], "port": port} for source, port in node.inputs],
            "layout": layout_of((node.chain[-1] if node.chain else node).layout),
            "held": {
                "types": [each.message(encode) for each in operation.held],
                "key": operation.key_shape,
            },
            kind: _resolved(settings, node),
        }


def _call(chain: list[Node]) -> Message:
    steps = [node.step for node in chain]
    fed = chain[-1].fed()
    return {
        "steps": [
            {
                "kind": node.step.kind,
                "name": node.stage_name,
                "function": getattr(node.step.payload.get("function"), "__qualname__", ""),
                "keeps_dead_letters": bool(node.fed("DEAD_LETTERS")),
                **node.step.own,
            }
            for node in chain
        ],
        "passes": all(step.passes for step in steps),
        "by_batch": any(step.kind == "map-batches" for step in steps),
        "keeps_objects": not all(map(_prints, fed)),
        "prints": any(map(_leads_to_text, fed)),
        **next((step.settings for step in steps if step.settings), {}),
        **(steps[0].leads or {}),
    }


def _prints(node: Node) -> bool:
    """Whether it takes nothing of an object but the plain value that it stands for."""
    end = node.operation.settings["end"] if node.operation.kind == "write" else None
    return end is not None and (end["format"] != "VALUES" or end["kind"] == "POSTGRESQL")


def _leads_to_text(node: Node) -> bool:
    waiting, seen = [node], {node}
    for each in waiting:
        if _prints(each):
            return True
        if not each.chain or each.step.passes:
            further = set(each.fed() + each.fed("LATE")) - seen
            waiting += further
            seen |= further
    return False


def _resolved(value: Any, node: Node) -> Any:
    if isinstance(value, Ref):
        return value.message(node.input_layout)
    if isinstance(value, dict):
        return {name: _resolved(each, node) for name, each in value.items() if each is not None}
    return [_resolved(each, node) for each in value] if isinstance(value, list) else value
