"""The baseline of `bench`: the NIC under cocotb and cocotbext-axi, cabled to itself, with only the payload checked.

cocotb_baseline.py build VERILATOR_ARGUMENTS...   makes ./roce_nic
cocotb_baseline.py run                            plays ./plan.json on it, and writes ./seconds
"""

import json
import logging
import sys
import time
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotb_tools.runner import get_runner
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteMaster, AxiRam, AxiStreamBus, AxiStreamSink, AxiStreamSource

TOP = "roce_nic"
POLL_CYCLES = 64
PATIENCE_POLLS = 100


class Pins:
    """The ports under the names that cocotbext-axi looks for, which have no _i or _o."""

    def __init__(self, dut: Any) -> None:
        self._log, self._name = dut._log, dut._name
        vars(self).update({name[:-2]: port for name, port in dut._items() if name.endswith(("_i", "_o"))})


async def cable(sink: AxiStreamSink, source: AxiStreamSource) -> None:
    while True:
        source.send_nowait((await sink.recv()).tdata)


@cocotb.test()
async def writes_arrive(dut: Any) -> None:
    plan, pins, clock = json.loads(Path("plan.json").read_text()), Pins(dut), dut.clk_i
    dut._log.setLevel(logging.WARNING)
    logging.getLogger(f"cocotb.{TOP}").setLevel(logging.WARNING)
    Clock(clock, 4, "ns", impl="gpi").start()
    for port in (dut.rst_ni, dut.rx_tvalid_i, dut.side_tx_tvalid_i, dut.side_rx_tready_i):
        port.value = 0
    await ClockCycles(clock, 8)
    memory = AxiRam(AxiBus.from_prefix(pins, "m_axi"), clock, size=1 << 48)
    registers = AxiLiteMaster(AxiLiteBus.from_prefix(pins, "s_axil"), clock)
    tx, rx = AxiStreamBus.from_prefix(pins, "tx"), AxiStreamBus.from_prefix(pins, "rx")
    cocotb.start_soon(cable(AxiStreamSink(tx, clock), AxiStreamSource(rx, clock)))
    await ClockCycles(clock, 2)
    dut.rst_ni.value = 1
    for address, data in plan["memory"]:
        memory.write(address, bytes(data))
    for address, value in plan["registers"]:
        await registers.write_dword(address, value)
    # The NIC clears its caches after a reset, which is no work.
    await ClockCycles(clock, 512)

    awaited, polls = [(address, bytes(data)) for address, data in plan["payload"]], 0
    started = time.perf_counter()
    for address, value in plan["doorbells"]:
        registers.init_write(address, value.to_bytes(4, "little"))
    while awaited:
        await ClockCycles(clock, POLL_CYCLES)
        polls += 1
        assert polls < PATIENCE_POLLS * len(plan["payload"]) ** 0.5, f"the payload at {awaited[-1][0]:#x} is wrong"
        while awaited and memory.read(awaited[-1][0], len(awaited[-1][1])) == awaited[-1][1]:
            awaited.pop()
    Path("seconds").write_text(str(time.perf_counter() - started))


def main(verb: str, *arguments: str) -> None:
    runner = get_runner("verilator")
    if verb == "build":
        # By default cocotb makes every signal visible, which slows Verilator down.
        Path("ports.vlt").write_text(f'`verilator_config\npublic_flat_rw -module "{TOP}" -port "*"\n')
        options = [*arguments, "--no-public-flat-rw", "ports.vlt"]
        runner.build(sources=["design.sv"], hdl_toplevel=TOP, build_args=options, build_dir=".")
    else:
        runner.test(Path(__file__).stem, TOP, hdl_toplevel_lang="verilog", build_dir=".", test_dir=".")


if __name__ == "__main__":
    main(*sys.argv[1:])
