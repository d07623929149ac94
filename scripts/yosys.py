"""Runs Yosys on a script."""

import re
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOP = "roce_nic"
HEARTBEAT_SECONDS = 30


class YosysError(Exception):
    pass


def read_nic(rtl: Path, params: dict[str, int], folder: Path) -> str:
    """The start of a script that synthesizes the NIC in `folder`."""
    # Yosys's scripts cannot quote a path with spaces.
    (folder / "rtl").symlink_to(rtl.resolve())
    overrides = " ".join(f"-G {name}={value}" for name, value in params.items())
    # ABC's resynthesis and its proof of equivalence take many times longer than all the rest.
    return f"""
        scratchpad -set abc9.nomfs 1
        scratchpad -set abc9.verify 0
        read_slang -F rtl/files.f --top {TOP} {overrides}
    """


def run_yosys(script: str, folder: Path) -> str:
    """Returns the log, which is also `yosys.log` in the folder."""
    (folder / "script.ys").write_text(script)
    log, started = folder / "yosys.log", time.monotonic()
    with log.open("w") as output:
        yosys = subprocess.Popen(["yosys", "-s", "script.ys"], cwd=folder, stdout=output, stderr=output)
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
        raise YosysError("\n".join([f"Yosys failed with status {yosys.returncode}:", *errors[:20]]))
    return text
