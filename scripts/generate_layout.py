"""Turns rtl/layout/*.rdl into SystemVerilog, Rust and the manual's tables.

With --check it writes nothing, and fails if a generated file is out of date.
"""

import argparse
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from systemrdl import RDLCompiler
from systemrdl.node import FieldNode, RegNode
from systemrdl.rdltypes import is_user_enum

ROOT = Path(__file__).resolve().parent.parent
RECORD_MAPS = ["frame", "host", "context", "trace"]
SOURCES = ["types", "frame", "host", "context", "registers", "trace"]
PRIORITIES = 8
NOTICE = "Generated from rtl/layout/*.rdl by scripts/generate_layout.py. Do not edit."


@dataclass
class Layout:
    enums: dict[str, Any]
    records: dict[str, list[RegNode]]
    registers: list[RegNode]

    def all_records(self) -> list[RegNode]:
        return [record for records in self.records.values() for record in records]

    def settings(self) -> list[RegNode]:
        return [register for register in self.registers if access(register) == "rw"]


def load() -> Layout:
    compiler = RDLCompiler()
    for name in SOURCES:
        compiler.compile_file(str(ROOT / f"rtl/layout/{name}.rdl"))
    types = compiler.namespace.type_ns_stack[0]
    return Layout(
        enums={name: kind for name, (kind, _) in types.items() if is_user_enum(kind)},
        records={name: list(compiler.elaborate(name).top.registers()) for name in RECORD_MAPS},
        registers=list(compiler.elaborate("registers").top.registers()),
    )


def camel(name: str) -> str:
    return "".join(word.capitalize() for word in name.split("_"))


def desc(node: FieldNode | RegNode) -> str:
    return str(node.get_property("desc") or "")


def value(register: RegNode) -> FieldNode:
    return register.fields()[0]


def access(register: RegNode) -> str:
    return str(value(register).get_property("sw").name)


def enum_name(field: FieldNode) -> str | None:
    encoding = field.get_property("encode")
    return encoding.type_name if encoding else None


def count(register: RegNode) -> int:
    """Its elements if it is an array, and otherwise zero."""
    return (register.array_dimensions or [0])[0]


def resets(register: RegNode) -> list[int]:
    shift = value(register).get_property("reset_index_shift")
    reset = value(register).get_property("reset")
    assert isinstance(reset, int), f"{register.inst_name} needs a number to reset to"
    return [reset if shift is None else index >> shift for index in range(count(register) or 1)]


def words(register: RegNode) -> Iterator[tuple[int, str, int]]:
    """The address, SystemVerilog selection and width of each 32-bit word of a register."""
    address, width = register.raw_address_offset, value(register).width
    if count(register):
        yield from ((address + 4 * index, f"[{index}]", width) for index in range(count(register)))
    else:
        for low in range(0, width, 32):
            yield address + low // 8, f"[{low}+:{min(32, width - low)}]", min(32, width - low)


def sv_setting(register: RegNode) -> str:
    elements = f"[{count(register) - 1}:0]" if count(register) else ""
    return f"    logic {elements}[{value(register).width - 1}:0] {register.inst_name};"


def sv_reset(register: RegNode) -> str:
    values = [f"{value(register).width}'d{reset}" for reset in reversed(resets(register))]
    lines = ",\n      ".join(", ".join(values[at : at + 16]) for at in range(0, len(values), 16))
    return f"    {register.inst_name}: " + (f"{{{lines}}}" if count(register) else lines)


def sv_type(field: FieldNode) -> str:
    if name := enum_name(field):
        return f"{name}_e"
    return "logic" if field.width == 1 else f"logic [{field.width - 1}:0]"


def systemverilog(layout: Layout) -> Iterator[str]:
    yield f"// {NOTICE}\n// verilator lint_off UNUSEDPARAM\npackage layout_pkg;"
    for name, members in layout.enums.items():
        top = max(member.value for member in members)
        yield f"\n  typedef enum logic [{top.bit_length() - 1}:0] {{"
        yield ",\n".join(f"    {name.upper()}_{member.name} = {member.value}" for member in members)
        yield f"  }} {name}_e;\n  localparam int {camel(name)}Count = {top + 1};"
    for record in layout.all_records():
        yield "\n  typedef struct packed {"
        above = record.fields()[-1].high + 1
        for field in reversed(record.fields()):
            if gap := above - field.high - 1:
                yield f"    logic [{gap - 1}:0] reserved_{field.high + 1};"
            yield f"    {sv_type(field)} {field.inst_name};"
            above = field.low
        if above:
            yield f"    logic [{above - 1}:0] reserved_0;"
        yield f"  }} {record.inst_name}_t;\n  localparam int {camel(record.inst_name)}Bytes = {record.size};"
        if record in layout.records["context"]:
            yield f"  localparam int {camel(record.inst_name)}Offset = {record.address_offset};"
    yield ""
    for register in layout.registers:
        if access(register) != "rw":
            yield f"  localparam logic [11:0] Reg{camel(register.inst_name)} = 12'h{register.address_offset:03x};"
    settings = layout.settings()
    yield "\n  typedef struct packed {"
    yield from map(sv_setting, settings)
    yield "  } settings_t;\n\n  localparam settings_t SettingsAtReset = '{"
    yield ",\n".join(map(sv_reset, settings))
    parts = [(at, r.inst_name + part, width) for r in settings for at, part, width in words(r)]
    yield "  };\n"
    yield "  function automatic settings_t write_setting(settings_t old, logic [11:0] address, logic [31:0] data);"
    yield "    settings_t settings = old;\n    case (address)"
    yield from (f"      12'h{at:03x}: settings.{part} = data[{width - 1}:0];" for at, part, width in parts)
    yield "      default: ;\n    endcase\n    return settings;\n  endfunction"
    yield "\n  // Indexing makes a tree of multiplexers, which is smaller than a `case`."
    yield "  function automatic logic [31:0] read_setting(settings_t settings, logic [11:0] address);"
    yield "    logic [31:0] words[512] = '{default: '0};"
    yield from (f"    words[9'h{at // 4:03x}] = 32'(settings.{part});" for at, part, _ in parts)
    yield "    return {address[11], address[1:0]} == '0 ? words[address[10:2]] : '0;"
    yield "  endfunction\n\nendpackage\n// verilator lint_on UNUSEDPARAM"


def rust_type(field: FieldNode) -> str:
    if name := enum_name(field):
        return camel(name)
    if field.get_property("is_psn"):
        return "Psn"
    return "bool" if field.width == 1 else f"u{max(8, 1 << (field.width - 1).bit_length())}"


def rust_doc(text: str | None) -> str:
    return f"    /// {text}\n" if text else ""


def rust(layout: Layout) -> Iterator[str]:
    yield f"// {NOTICE}\nuse roce_wire::Psn;"
    for name, members in layout.enums.items():
        yield f"\ncodes! {{\n    {camel(name)}:"
        yield from (f'{rust_doc(m.rdl_desc)}    {camel(m.name)} = {m.value} "{m.name}",' for m in members)
        yield "}"
    for record in layout.all_records():
        yield f"\nrecord! {{\n{rust_doc(desc(record))}    {camel(record.inst_name)}[{record.size}]:"
        for f in record.fields():
            yield f"{rust_doc(desc(f))}    {f.inst_name}: {rust_type(f)} = {f.low} + {f.width},"
        yield "}"
    yield "\n/// Where each part lies within a QP's context.\npub mod context_offset {"
    yield from (f"pub const {r.inst_name.upper()}: usize = {r.address_offset};" for r in layout.records["context"])
    yield "}\n\n/// Register addresses.\npub mod reg {"
    for r in layout.registers:
        yield f"{rust_doc(desc(r))}pub const {r.inst_name.upper()}: u16 = {r.raw_address_offset:#x};"
    yield "}\n\nsettings! {"
    for r in layout.settings():
        field = value(r)
        kind = f"[{rust_type(field)}; {count(r)}]" if count(r) else rust_type(field)
        place = f"{r.raw_address_offset:#x} + {field.width} reset {resets(r)}"
        yield f"{rust_doc(desc(r))}    {r.inst_name}: {kind} = {place},"
    yield "}\n\nimpl Settings {"
    yield "/// Each register's name, address and width in bits, but no table's. A priority's is like `weight_3`."
    yield "pub const REGISTERS: &[(&str, u16, u32)] = &["
    for r in layout.settings():
        names = {0: [r.inst_name], PRIORITIES: [f"{r.inst_name}_{n}" for n in range(PRIORITIES)]}.get(count(r), [])
        yield from (f'("{name}", {r.raw_address_offset + 4 * n:#x}, {value(r).width}),' for n, name in enumerate(names))
    yield "];\n}"


def markdown(layout: Layout) -> Iterator[str]:
    yield f"<!-- {NOTICE} -->\n# Registers and records\n"
    yield "[The host interface](host-interface.md) says how these are used. Bits not listed are zero.\n"
    yield "## Registers\n\n| Address | Name | Bits | Access | Reset | Meaning |\n| --- | --- | --- | --- | --- | --- |"
    for r in layout.registers:
        shift = value(r).get_property("reset_index_shift")
        reset = value(r).get_property("reset") if shift is None else f"index >> {shift}"
        label = f"`{r.inst_name}[{count(r)}]`" if count(r) else f"`{r.inst_name}`"
        cells = [f"{r.raw_address_offset:#05x}", label, value(r).width, access(r), reset, desc(r)]
        yield "| " + " | ".join("" if cell is None else str(cell) for cell in cells) + " |"
    titles = {"host": "Descriptors", "context": "QP context", "frame": "Parsed frame", "trace": "Trace port"}
    for group, title in titles.items():
        yield f"\n## {title}"
        for record in layout.records[group]:
            size = {"host": f"{record.size} bytes.", "context": f"At byte {record.address_offset}."}.get(group, "")
            yield f"\n### `{record.inst_name}`\n"
            if summary := f"{size} {desc(record)}".strip():
                yield summary + "\n"
            yield "| Bits | Field | Meaning |\n| --- | --- | --- |"
            for f in record.fields():
                code = f"See `{name}`. " if (name := enum_name(f)) else ""
                yield f"| {f.high}:{f.low} | `{f.inst_name}` | {code}{desc(f)} |"
    yield "\n## Codes"
    for name, members in layout.enums.items():
        yield f"\n### `{name}`\n\n| Value | Name | Meaning |\n| --- | --- | --- |"
        yield from (f"| {m.value} | {m.name} | {m.rdl_desc or ''} |" for m in members)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    layout = load()
    outputs = {
        "rtl/layout/layout_pkg.sv": "\n".join(systemverilog(layout)) + "\n",
        "model/layout/src/generated.rs": subprocess.check_output(
            ["rustfmt", "--edition", "2024"], input="\n".join(rust(layout)), text=True
        ),
        "docs/layouts.md": "\n".join(markdown(layout)) + "\n",
    }
    for name, text in outputs.items():
        path = ROOT / name
        if path.exists() and path.read_text() == text:
            continue
        if check:
            print(f"{name} is out of date: run scripts/generate_layout.py", file=sys.stderr)
            return 1
        path.write_text(text)
    return 0


if __name__ == "__main__":
    sys.exit(main())
