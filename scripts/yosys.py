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


def overrides(params: dict[str, int]) -> str:
    return " ".join(f"-G {name}={value}" for name, value in params.items())


def read_nic(rtl: Path, params: dict[str, int], folder: Path) -> str:
    """The start of a script that synthesizes the NIC in `folder`."""
    if not (rtl / "files.f").is_file():
        raise YosysError(f"--rtl {rtl}: expected a folder that holds files.f, like rtl/")
    # Yosys's scripts cannot quote a path with spaces.
    (folder / "rtl").symlink_to(rtl.resolve())
    return f"read_slang -F rtl/files.f --top {TOP} {overrides(params)}"


def map_to_luts(inputs: int, folder: Path) -> str:
    """For the fewest levels between carry chains, and then for the fewest LUTs. A second round saves 2%."""
    mapping = f"&synch2; &if -K {inputs} -m; &mfs"
    (folder / "map.abc").write_text(f"&get -n; &st; &syn2; {mapping}; &st; {mapping}; &put\n")
    return f"opt_merge -share_all t:$*; abc -lut {inputs} -script map.abc; opt_merge -share_all t:$*"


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
