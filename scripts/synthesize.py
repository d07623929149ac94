"""Synthesizes the NIC for UltraScale+ with Yosys, without UltraRAM, and reports what it uses.

Exit status: 0 on success, 1 for a latch or a combinational loop, 2 for bad usage or RTL that does not synthesize.
"""

import argparse
import json
import re
import shutil
import sys
import tempfile
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path

from netlist import Block, Hierarchy, Netlist
from yosys import ROOT, TOP, YosysError, map_to_luts, read_nic, run_yosys

# The LUTs that each distributed RAM or shift register occupies.
LUTS_AS_MEMORY = {
    "SRL16E": 1,
    "SRLC32E": 1,
    "RAM32X1S": 1,
    "RAM64X1S": 1,
    "RAM32X1D": 2,
    "RAM64X1D": 2,
    "RAM128X1S": 2,
    "RAM32M": 4,
    "RAM64M": 4,
    "RAM128X1D": 4,
    "RAM256X1S": 4,
    "RAM32M16": 8,
    "RAM64M8": 8,
    "RAM256X1D": 8,
    "RAM512X1S": 8,
    "RAM32X16DR8": 8,
    "RAM64X8SW": 8,
}


@dataclass
class Usage:
    luts: int
    lutram: int
    ffs: int
    brams: float
    dsps: int
    lut_levels: int
    logic_levels: int

    @classmethod
    def of(cls, blocks: list[Block]) -> "Usage":
        cells = sum((block.cells for block in blocks), Counter[str]())

        def count(*prefixes: str) -> int:
            return sum(number for cell, number in cells.items() if cell.startswith(prefixes))

        return cls(
            luts=count("LUT", "INV"),
            lutram=sum(luts * cells[cell] for cell, luts in LUTS_AS_MEMORY.items()),
            ffs=count("FD"),
            brams=count("RAMB36") + count("RAMB18") / 2,
            dsps=count("DSP"),
            lut_levels=max(block.lut_levels for block in blocks),
            logic_levels=max(block.logic_levels for block in blocks),
        )


@dataclass
class Report(Usage):
    latches: int
    blocks: dict[str, Usage]
    deepest_paths: dict[str, list[str]]
    memories: dict[str, list[str]]
    latched_signals: list[str]


def parameter(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"(\w+)=(0x[0-9a-fA-F]+|\d+)", text, re.ASCII)
    if not match:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, such as DATA_WIDTH=64, but got {text!r}")
    name, digits = match.groups()
    value = int(digits, 16 if digits.startswith("0x") else 10)
    if value >= 1 << 31:
        raise argparse.ArgumentTypeError(f"parameter {name} cannot hold {value}")
    return name, value


def check_names(rtl: Path, params: dict[str, int]) -> None:
    """Yosys ignores an override of a parameter that does not exist."""
    source = re.sub(r"//.*", "", (rtl / f"{TOP}.sv").read_text(errors="replace"))
    known = re.findall(r"\bparameter\b[^=;]*?(\w+)\s*=", source)
    for name in params:
        if name not in known:
            raise YosysError(f"{TOP} has no parameter {name}; its parameters are: {', '.join(sorted(known))}")


def memories(log: str) -> dict[str, list[str]]:
    mapped = re.findall(rf"^mapping memory {TOP}\.(\S+) via (\S+)", log, re.MULTILINE)
    return {
        "block_ram": sorted(name for name, cell in mapped if "BLOCKRAM" in cell),
        "lut_ram": sorted(name for name, cell in mapped if "LUTRAM" in cell),
        "flip_flops": sorted(re.findall(rf"^using FF mapping for memory {TOP}\.(\S+)", log, re.MULTILINE)),
    }


def looped_signals(log: str) -> list[str]:
    """read_slang turns an `always_comb` that leaves a signal unassigned into a loop, not into a latch cell."""
    loops = re.findall(r"^Warning: found logic loop .*\n((?:    .*\n)+)", log, re.MULTILINE)
    return sorted({(re.findall(r"wire \\(.*)", loop) or [loop.strip().splitlines()[0]])[0] for loop in loops})


def synthesize(rtl: Path, params: dict[str, int], folder: Path) -> Report:
    reading = read_nic(rtl, params, folder)
    check_names(rtl, params)
    print(f"synthesizing {rtl}, which takes minutes", file=sys.stderr)
    # These are the steps of synth_xilinx, but for `share`, which lengthens paths, and with a mapping of our own.
    steps = f"synth_xilinx -family xcup -top {TOP} -flatten -noiopad -noclkbuf -nowidelut -run"
    script = f"""
        {reading} --best-effort-hierarchy
        {steps} :coarse
        techmap -map +/cmp2lut.v -map +/cmp2lcu.v -D LUT_WIDTH=6; alumacc; opt -fast; memory -nomap; opt_clean
        {steps} map_memory:map_luts
        opt_expr -mux_undef -noclkinv; {map_to_luts(6, folder)}
        setattr -mod -unset keep_hierarchy; setattr -unset keep_hierarchy; flatten
        techmap -map +/xilinx/lut_map.v -map +/xilinx/cells_map.v -D LUT_WIDTH=6; opt_clean
        tee -q -o latches.txt select -list t:LD* %co:+[Q] w:* %i
        json -o netlist.json {TOP}
    """
    return report_on(rtl, run_yosys(script, folder), folder)


def report_on(rtl: Path, log: str, folder: Path) -> Report:
    blocks = Netlist(folder / "netlist.json", Hierarchy(rtl, TOP)).blocks()
    latched = [line.removeprefix(f"{TOP}/") for line in (folder / "latches.txt").read_text().split()]
    latches = sum(count for block in blocks.values() for cell, count in block.cells.items() if cell.startswith("LD"))
    looped = looped_signals(log)
    return Report(
        **asdict(Usage.of(list(blocks.values()))),
        latches=latches + len(looped),
        blocks={name: Usage.of([block]) for name, block in blocks.items()},
        deepest_paths={name: block.deepest_path for name, block in blocks.items()},
        memories=memories(log),
        latched_signals=latched + looped,
    )


def print_report(report: Report) -> None:
    lists = {f"memories in {kind.replace('_', ' ')}": names for kind, names in report.memories.items()}
    lists["deepest paths"] = [f"{block}: {' > '.join(path)}" for block, path in report.deepest_paths.items()]
    lists["latched signals"] = report.latched_signals
    for title, names in lists.items():
        if names:
            print(f"{title}:", *names, sep="\n  ")
    columns = list(Usage.__annotations__)
    print(f"{'block':<13}", *(f"{column:>12}" for column in columns))
    for name, usage in [*report.blocks.items(), ("all", report)]:
        print(f"{name:<13}", *(f"{getattr(usage, column):>12}" for column in columns))
    print(f"latches: {report.latches}")


def synthesize_aside(rtl: Path, params: dict[str, int], keep_log: Path | None) -> Report:
    with tempfile.TemporaryDirectory() as name:
        try:
            return synthesize(rtl, params, Path(name))
        finally:
            if keep_log and Path(name, "yosys.log").exists():
                shutil.copy(Path(name, "yosys.log"), keep_log)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/synth", description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--param", type=parameter, action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--rtl", type=Path, default=ROOT / "rtl", metavar="DIR", help="a tree laid out like rtl/")
    parser.add_argument("--log", type=Path, metavar="FILE.log", help="keep Yosys's log")
    arguments = parser.parse_args()
    if arguments.log and not (arguments.log.suffix == ".log" and arguments.log.parent.is_dir()):
        parser.error("--log needs a name that ends in .log, in a folder that exists")
    try:
        report = synthesize_aside(arguments.rtl, dict(arguments.param), arguments.log)
    except (YosysError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    if arguments.json:
        print(json.dumps(asdict(report), indent=2))
    else:
        print_report(report)
    return 1 if report.latches else 0


if __name__ == "__main__":
    sys.exit(main())
