// Ports carry whole structs, of which a module reads the fields that it needs. A signal that is not used
// at all still warns.
`ifdef VERILATOR
`verilator_config
lint_off -rule UNUSEDSIGNAL -file "*" -match "Bits of *"
`verilog
`endif
