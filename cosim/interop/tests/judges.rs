//! A case must be able to fail even though the RTL agrees with the model.

use roce_harness::{Block, RunOptions};
use roce_interop::{Action, Fault, Guest, Image, Side, cases, run};
use roce_verilator::{Design, Library, Toolchain};
use std::path::Path;

#[test]
fn what_the_cable_spoils_is_noticed_on_either_side() {
    let design = Design {
        root: Path::new(env!("CARGO_MANIFEST_DIR")).join("../../rtl"),
        top: "roce_nic".into(),
        ..Design::default()
    };
    let library = Library::load(&Toolchain::find().unwrap().build(&design).unwrap()).unwrap();
    let mut guest = Guest::boot(&Image::fetch(&roce_verilator::home().unwrap(), || ()).unwrap(), &mut || ()).unwrap();
    for (name, from, frame, action, expected) in [
        ("rc_write_from_nic", Side::Nic, "WRITE_MIDDLE", Action::Forge, "the memory of Linux differs"),
        ("rc_read_from_nic", Side::Linux, "READ_RESPONSE_LAST", Action::Forge, "the memory of the NIC differs"),
        ("rping_from_linux", Side::Nic, "WRITE_MIDDLE", Action::Forge, "data mismatch"),
        ("rc_write_from_nic", Side::Nic, "WRITE_MIDDLE", Action::Drop, "sent again, though nothing was lost"),
        ("rc_send_from_nic", Side::Nic, "READ_REQUEST", Action::Drop, "no frame came for the cable's fault"),
        ("bad_key_from_nic", Side::Linux, "NAK", Action::Drop, "awaited completions on the NIC"),
    ] {
        let mut case = cases().into_iter().find(|case| case.name == name).unwrap();
        case.faults.push(Fault { from, name: frame, nth: 0, action });
        let failure = run(&library, &mut guest, &case, &RunOptions::default(), &mut |_| ()).unwrap().0.failure.unwrap();
        assert!(
            failure.message.contains(expected) && matches!(failure.block, Block::Scoreboard | Block::Wire),
            "{name}: {failure:?}"
        );
    }
}
