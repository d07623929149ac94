"""Synthesizes the NIC for UltraScale+ with Yosys, without UltraRAM, and reports what it uses.

Exit status: 0 on success, 1 for a latch or a combinational loop, 2 for bad usage or RTL that does not synthesize.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOP = "roce_nic"
HEARTBEAT_SECONDS = 30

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


class SynthesisError(Exception):
    pass


@dataclass
class Report:
    luts: int
    lutram: int
    ffs: int
    brams: float
    dsps: int
    latches: int
    logic_levels: int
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
            raise SynthesisError(f"{TOP} has no parameter {name}; its parameters are: {', '.join(sorted(known))}")


def script(params: dict[str, int]) -> str:
    overrides = " ".join(f"-G {name}={value}" for name, value in params.items())
    # ABC's resynthesis and its proof of equivalence take many times longer than all the rest.
    return f"""
        scratchpad -set abc9.nomfs 1
        scratchpad -set abc9.verify 0
        read_slang -F rtl/files.f --top {TOP} {overrides}
        synth_xilinx -family xcup -top {TOP} -flatten -noiopad -noclkbuf
        tee -q -o cells.json stat -json
        tee -q -o latches.txt select -list t:LD* %co:+[Q] w:* %i
        tee -q -o path.txt ltp w:* t:LUT* t:INV t:MUXF* t:CARRY*
    """


def run_yosys(folder: Path) -> str:
    """Returns the log."""
    log = folder / "yosys.log"
    started = time.monotonic()
    with log.open("w") as output:
        yosys = subprocess.Popen(["yosys", "-s", "synth.ys"], cwd=folder, stdout=output, stderr=output)
    try:
        while True:
            try:
                yosys.wait(HEARTBEAT_SECONDS)
                break
            except subprocess.TimeoutExpired:
                steps = re.findall(r"^[\d.]+ (Executing .*)", log.read_text(errors="replace"), re.MULTILINE)
                print(f"  {time.monotonic() - started:.0f} s:", *steps[-1:], file=sys.stderr)
    finally:
        yosys.kill()
    text = log.read_text(errors="replace")
    if yosys.returncode != 0:
        errors = [line for line in text.splitlines() if re.search(r"\berror:", line, re.IGNORECASE)]
        raise SynthesisError("\n".join([f"Yosys failed with status {yosys.returncode}:", *errors[:20]]))
    return text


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


def synthesize(rtl: Path, params: dict[str, int], keep_log: Path | None) -> Report:
    if not (rtl / "files.f").is_file():
        raise SynthesisError(f"--rtl {rtl}: expected a folder that holds files.f, like rtl/")
    check_names(rtl, params)
    print(f"synthesizing {rtl}, which can take many minutes", file=sys.stderr)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Yosys's scripts cannot quote a path with spaces.
        (folder / "rtl").symlink_to(rtl.resolve())
        (folder / "synth.ys").write_text(script(params))
        try:
            log = run_yosys(folder)
        finally:
            if keep_log:
                shutil.copy(folder / "yosys.log", keep_log)
        cells: dict[str, int] = json.loads((folder / "cells.json").read_text())["design"]["num_cells_by_type"]
        longest_paths = re.findall(r"length=(\d+)", (folder / "path.txt").read_text())
        latched = [line.removeprefix(f"{TOP}/") for line in (folder / "latches.txt").read_text().split()]

    looped = looped_signals(log)

    def count(*prefixes: str) -> int:
        return sum(number for cell, number in cells.items() if cell.startswith(prefixes))

    return Report(
        luts=count("LUT", "INV"),
        lutram=sum(luts * cells.get(cell, 0) for cell, luts in LUTS_AS_MEMORY.items()),
        ffs=count("FD"),
        brams=count("RAMB36") + count("RAMB18") / 2,
        dsps=count("DSP"),
        latches=count("LD") + len(looped),
        logic_levels=max(map(int, longest_paths), default=0),
        memories=memories(log),
        latched_signals=latched + looped,
    )


def print_report(report: Report) -> None:
    figures = asdict(report)
    lists = {f"memories in {kind.replace('_', ' ')}": names for kind, names in figures.pop("memories").items()}
    lists["latched signals"] = figures.pop("latched_signals")
    for title, names in lists.items():
        if names:
            print(f"{title}:", *names, sep="\n  ")
    for key, value in figures.items():
        print(f"{key:<13}{value:>9}")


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
        report = synthesize(arguments.rtl, dict(arguments.param), arguments.log)
    except (SynthesisError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    if arguments.json:
        print(json.dumps(asdict(report), indent=2))
    else:
        print_report(report)
    return 1 if report.latches else 0


if __name__ == "__main__":
    sys.exit(main())
