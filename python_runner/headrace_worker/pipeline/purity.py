"""Tells from a function's bytecode that it cannot change its argument, which then needs no copy."""

from __future__ import annotations

from types import FunctionType
from typing import Any

# The starts of the names of operations that only look at objects, or make new ones.
_HARMLESS = (
    *("RESUME", "NOP", "NOT_TAKEN", "COPY", "SWAP", "POP_TOP", "RETURN_VALUE", "RETURN_CONST"),
    *("LOAD_", "STORE_FAST", "BUILD_", "FORMAT_", "CONVERT_VALUE", "JUMP_", "POP_JUMP_", "TO_BOOL"),
    *("BINARY_", "UNARY_", "COMPARE_OP", "CONTAINS_OP", "IS_OP"),
)


def only_reads(function: Any) -> bool:
    """False also where that is not plain to see, as when it calls another."""
    import dis

    return isinstance(function, FunctionType) and all(
        each.opname.startswith(_HARMLESS)
        and not (each.opname == "BINARY_OP" and each.argrepr.endswith("="))
        for each in dis.get_instructions(function)
    )
