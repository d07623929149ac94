"""Proves the properties in scripts/formal with Yosys and the solvers of its ABC.

Each proof must hold, reach its cover statement, and fail with its fault put in.
Exit status: 0 if all do, 1 if one does not, 2 for bad usage or RTL that does not compile.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from yosys import ROOT, YosysError, overrides, run_yosys

FORMAL = ROOT / "scripts/formal"
ALWAYS_USED = ["layout/layout_pkg.sv", "parser/wire_pkg.sv", "nic_pkg.sv", "proof_reset.sv"]
SOLVER_SECONDS = 900

# A cover is reachable if the assertion of its opposite fails.
COVER_AS_ASSERTION = r"""
module \$cover (input A, EN);
  \$assert _TECHMAP_REPLACE_ (.A(!A), .EN(EN));
endmodule
"""


@dataclass
class Proof:
    name: str
    top: str
    uses: list[str]
    fault: list[str]
    parameters: dict[str, int] = field(default_factory=dict)
    solver: str = "pdr"
    starts_at_zero: bool = False
    # Only so many cycles from the reset are searched.
    cycles: int | None = None

    def sources(self, rtl: Path) -> dict[str, str]:
        names = [*ALWAYS_USED, *self.uses, f"{self.top}.sv"]
        paths = [FORMAL / name if (FORMAL / name).exists() else rtl / name for name in names]
        return {path.name: path.read_text() for path in paths}

    def with_fault(self, sources: dict[str, str]) -> dict[str, str]:
        path, old, new = self.fault
        name = Path(path).name
        if sources[name].count(old) != 1:
            raise YosysError(f"the fault of {self.name} needs `{old}` once in {path}")
        return {**sources, name: sources[name].replace(old, new)}

    def counterexample(self, sources: dict[str, str], seeks_cover: bool = False) -> int | None:
        """The cycle in which an assertion can fail, if there is one."""
        keep = "chformal -assert -remove; techmap -map cover.v" if seeks_cover else "chformal -cover -remove"
        script = f"""
            read_slang {" ".join(sources)} --top {self.top} {overrides(self.parameters)}
            setundef -undriven -anyseq
            prep -flatten -top {self.top}; memory_map; opt_clean
            async2sync; chformal -lower; {keep}
            techmap; opt_expr -keepdc; opt_clean; dffunmap; setundef -undriven -anyseq; aigmap; opt_clean
            {"setundef -zero -init" if self.starts_at_zero else ""}
            write_aiger -zinit model.aig
        """
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for file, text in {**sources, "cover.v": COVER_AS_ASSERTION}.items():
                (folder / file).write_text(text)
            run_yosys(script, folder)
            solver = f"bmc3 -g -F {self.cycles}" if self.cycles else self.solver
            solve = f"read_aiger model.aig; orpos; addflop; scleanup; scorr; dc2; {solver}"
            # The limit is on processor time, so that a busy machine changes no verdict.
            limited = ["sh", "-c", f'ulimit -t {SOLVER_SECONDS}; exec yosys-abc -c "$0"', solve]
            said = subprocess.run(limited, cwd=folder, capture_output=True, text=True).stdout
        if failed := re.search(r"was asserted in frame (\d+)", said):
            return int(failed[1])
        if not re.search(f"Property proved|Networks are equivalent|No output asserted in {self.cycles} frames", said):
            raise YosysError(f"the solver did not decide {self.name}:\n{said}")
        return None

    def judge(self, rtl: Path) -> tuple[bool, str]:
        started, sources = time.monotonic(), self.sources(rtl)
        if (cycle := self.counterexample(sources)) is not None:
            return False, f"an assertion fails in cycle {cycle}"
        if (covered := self.counterexample(sources, seeks_cover=True)) is None:
            return False, "its cover statement cannot be reached"
        if (caught := self.counterexample(self.with_fault(sources))) is None:
            return False, "it holds with its fault too"
        seconds = time.monotonic() - started
        reach = f"holds for {self.cycles} cycles" if self.cycles else "proved"
        return True, f"{reach}; covered in cycle {covered}; its fault fails in cycle {caught}; {seconds:.0f} s"


def main() -> int:
    known = {name: Proof(name, **keys) for name, keys in tomllib.loads((FORMAL / "proofs.toml").read_text()).items()}
    parser = argparse.ArgumentParser(prog="scripts/prove", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PROOF", help=f"by default all of: {', '.join(known)}")
    parser.add_argument("--rtl", type=Path, default=ROOT / "rtl", metavar="DIR", help="a tree laid out like rtl/")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in known]:
        parser.error(f"there is no proof {unknown[0]}; the proofs are: {', '.join(known)}")
    proofs, failures = [known[name] for name in arguments.names or known], 0
    try:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for proof, (holds, finding) in zip(
                proofs, pool.map(lambda it: it.judge(arguments.rtl), proofs), strict=True
            ):
                print(f"{'PASS' if holds else 'FAIL'} {proof.name}: {finding}", flush=True)
                failures += not holds
    except (YosysError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
