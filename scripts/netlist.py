"""Divides a flat netlist among the NIC's blocks, and finds its deepest paths.

A cell belongs to the RTL folder that names its output, or that uses it if that is a common cell. Logic that has
lost its name belongs with the first named cell found that it feeds.
"""

import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

# A path goes on through the read of a memory in LUTs, which is a level too, and through a multiplier.
LUTS = ("LUT", "INV", "RAM32", "RAM64", "RAM128", "RAM256", "RAM512")
LOGIC = (*LUTS, "MUXF", "CARRY", "DSP")
TOP_LEVEL = "top level"

Cell = dict[str, Any]


class Depth(NamedTuple):
    """The longest chains that end in a bit: of LUTs, with the input that it comes through, and of all logic."""

    luts: int = 0
    through: int | None = None
    levels: int = 0


@dataclass
class Block:
    cells: Counter[str] = field(default_factory=Counter)
    lut_levels: int = 0
    logic_levels: int = 0
    deepest_path: list[str] = field(default_factory=list)


def bits(cell: Cell, direction: str) -> list[int]:
    ports = [port for port, way in cell["port_directions"].items() if way == direction]
    return [bit for port in ports for bit in cell["connections"][port]]


def through_ports(cell: Cell) -> list[str]:
    """The inputs that reach its outputs within the cycle."""
    inputs = [port for port, way in cell["port_directions"].items() if way == "input"]
    if cell["type"].startswith("RAM"):
        return [port for port in inputs if re.fullmatch(r"ADDR[A-G]|A\d*|DPRA\d*", port)]
    if cell["type"].startswith("DSP"):
        registered = {name.removesuffix("REG") for name, it in cell["parameters"].items() if re.fullmatch("0*10?", it)}
        return [] if registered & {"M", "P"} else [port for port in inputs if port not in registered]
    return inputs


def inputs_of(bit: int, cell: Cell) -> list[int]:
    pins = cell["connections"]
    if not cell["type"].startswith("CARRY"):
        return [bit for port in through_ports(cell) for bit in pins[port]]
    stages = 1 + next(pins[port].index(bit) for port in ("O", "CO") if bit in pins.get(port, []))
    return [*pins["S"][:stages], *pins["DI"][:stages], *pins.get("CI", []), *pins.get("CYINIT", [])]


def closeness(name: str) -> tuple[bool, bool, bool, int]:
    """Of a net's many names, the highest is where it is driven."""
    return name.endswith("_q"), not name.endswith("_i"), name.endswith("_o"), name.count(".")


class Hierarchy:
    def __init__(self, rtl: Path, top: str) -> None:
        self.top, self.files = top, {path.stem: path for path in rtl.rglob("*.sv")}
        instance = re.compile(r"^\s*(\w+)\s+(?:#\([^;]*?\)\s*)?(\w+)\s*\(\s*\.", re.MULTILINE)
        self.instances = {
            (parent, name): module
            for parent, path in self.files.items()
            for module, name in instance.findall(path.read_text(errors="replace"))
            if module in self.files
        }

    def block_of(self, name: str) -> str:
        module, block = self.top, TOP_LEVEL
        for step in name.split("."):
            module = self.instances.get((module, step), module)
            folder = self.files[module].parent.name
            block = block if module == self.top or folder == "common" else folder
        return block


class Netlist:
    def __init__(self, path: Path, hierarchy: Hierarchy) -> None:
        self.hierarchy, module = hierarchy, json.loads(path.read_text())["modules"][hierarchy.top]
        self.cells: dict[str, Cell] = {name: it for name, it in module["cells"].items() if it["connections"]}
        logic = [cell for cell in self.cells.values() if cell["type"].startswith(LOGIC)]
        self.drivers = {bit: cell for cell in logic for bit in bits(cell, "output")}
        named = sorted((name for name, net in module["netnames"].items() if not net["hide_name"]), key=closeness)
        self.names = {bit: name for name in named for bit in module["netnames"][name]["bits"] if isinstance(bit, int)}
        self.outputs = [bit for it in module["ports"].values() if it["direction"] == "output" for bit in it["bits"]]
        self.depths: dict[int, Depth] = {}

    def deepest(self, inputs: list[int], block: str) -> Depth:
        """Also claims the logic in front of them for the block."""
        depths = [(self.depth(bit, block), bit) for bit in inputs]
        deepest, through = max(depths, key=lambda pair: pair[0].luts, default=(Depth(), None))
        return Depth(deepest.luts, through, max((depth.levels for depth, _ in depths), default=0))

    def depth(self, bit: int, block: str) -> Depth:
        if bit not in self.depths and (cell := self.drivers.get(bit)):
            # Set first, so that a combinational loop ends.
            self.depths[bit] = Depth()
            block = cell.setdefault("block", self.hierarchy.block_of(self.names[bit]) if bit in self.names else block)
            luts, through, levels = self.deepest(inputs_of(bit, cell), block)
            self.depths[bit] = Depth(luts + cell["type"].startswith(LUTS), through, levels + 1)
        return self.depths.get(bit, Depth())

    def path(self, end: Depth) -> list[str]:
        """The signals on it that still have names."""
        path: list[int] = []
        while end.through is not None and end.through not in path:
            path.insert(0, end.through)
            end = self.depths.get(end.through, Depth())
        return list(dict.fromkeys(self.names[bit] for bit in path if bit in self.names))

    def blocks(self) -> dict[str, Block]:
        blocks: dict[str, Block] = defaultdict(Block)

        def add(name: str, inputs: list[int]) -> str:
            owner = self.hierarchy.block_of(name)
            block, depth = blocks[owner], self.deepest(inputs, owner)
            block.logic_levels = max(block.logic_levels, depth.levels)
            if depth.luts > block.lut_levels:
                block.lut_levels, block.deepest_path = depth.luts, [*self.path(depth), name]
            return owner

        for name, cell in self.cells.items():
            if not cell["type"].startswith(LOGIC) or cell["type"].startswith(("RAM", "DSP")):
                names = (self.names[bit] for bit in bits(cell, "output") if bit in self.names)
                cell["block"] = add(next(names, "") if cell["hide_name"] else name, bits(cell, "input"))
        add("an output", self.outputs)
        for cell in self.cells.values():
            blocks[cell.get("block", TOP_LEVEL)].cells[cell["type"]] += 1
        return dict(sorted(blocks.items()))
