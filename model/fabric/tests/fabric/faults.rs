//! Each of the fabric's checks fails when a host misbehaves.

use super::*;
use roce_fabric::{Host, ModelHost};
use roce_nic::driver::Driver;
use roce_wire::{Packet, mend_checksums, opcode};

/// The model, with the frames that it receives passed through `damage` first. It plays every cycle.
struct Faulty<Damage>(ModelHost, Damage, u64);

impl<Damage: FnMut(&mut Vec<u8>)> Host for Faulty<Damage> {
    fn driver(&mut self) -> &mut Driver {
        self.0.driver()
    }

    fn start(&mut self, progress: &mut dyn FnMut(u64)) -> Result<(), String> {
        self.0.start(progress)
    }

    fn receive(&mut self, cycle: u64, mut frame: Vec<u8>) {
        self.1(&mut frame);
        self.0.receive(cycle, frame);
    }

    fn next_cycle(&self, _wire_free: u64) -> Option<u64> {
        Some(self.2)
    }

    fn play(&mut self, cycle: u64, wire_free: u64) -> Result<Option<(u64, Vec<u8>)>, String> {
        self.2 = cycle + 1;
        self.0.play(cycle, wire_free)
    }

    fn counter(&mut self, address: u16) -> Result<u32, String> {
        self.0.counter(address)
    }
}

#[track_caller]
fn fails(workload: &str, host: usize, damage: impl FnMut(&mut Vec<u8>), expected: &str) {
    let plan = &plans(&format!("topology.hosts = 2\nhost.timeout = 5\nworkload = {{ {workload} }}"))[0];
    let mut faulty = Faulty(ModelHost::new(plan, host).unwrap(), damage, 0);
    let run = simulate(plan, [(host, &mut faulty as &mut dyn Host)].into(), &mut |_| ()).unwrap();
    let message = run.fault.expect("a fault").to_string();
    assert!(message.contains(expected), "{message}");
}

/// Flips a bit of the byte this far beyond the BTH.
fn flip(wanted: u8, offset: usize) -> impl FnMut(&mut Vec<u8>) {
    move |frame| {
        let packet = Packet::locate(frame).unwrap();
        if packet.base_headers().opcode == wanted {
            let at = packet.bth_offset() + 12 + offset;
            frame[at] ^= 1;
            mend_checksums(frame).unwrap();
        }
    }
}

#[test]
fn a_packet_lost_inside_a_nic_fails_though_it_is_resent() {
    let mut frames = 0;
    let lose_one = |frame: &mut Vec<u8>| {
        frames += 1;
        frame.truncate(if frames == 3 { 10 } else { usize::MAX });
    };
    fails("size = '64 KiB'", 0, lose_one, "out of sequence, though none was dropped");
}

#[test]
fn a_flow_that_arrives_as_another_fails() {
    fails("size = '64 KiB'", 0, flip(opcode::WRITE_LAST_IMMEDIATE, 3), "ended with the immediate data of another");
}

#[test]
fn a_response_that_invalidates_the_wrong_key_fails() {
    fails("kind = 'nvme', read_share = 1.0", 1, flip(opcode::SEND_ONLY_INVALIDATE, 3), "fits no command and its key");
}

#[test]
fn a_flow_that_never_ends_fails_in_time() {
    let refuse_for_ever = |frame: &mut Vec<u8>| {
        let syndrome = Packet::locate(frame).unwrap().bth_offset() + 12;
        frame[syndrome] = 0x20 | 14;
        mend_checksums(frame).unwrap();
    };
    fails("size = 8", 1, refuse_for_ever, "awaited the flow of `incast` from host1 to host0");
}

#[test]
fn a_host_skips_only_cycles_in_which_nothing_happens() {
    let plans = plans(
        "topology.hosts = 2
        case = [
            { workload.size = '512 KiB', host.write_stall = 0.9, ecn = { kmin = 0, kmax = 0 } },
            { workload = { kind = 'nvme', count = 50, size = '16 KiB' } },
            { workload.size = '64 KiB', host.timeout = 4, flap = { between = ['host0', 'leaf0'], down = '10 us' } },
        ]",
    );
    for plan in &plans {
        let [mut one, mut other] =
            [0, 1].map(|host| Faulty(ModelHost::new(plan, host).unwrap(), |_: &mut Vec<u8>| (), 0));
        let every_cycle =
            simulate(plan, [(0, &mut one as &mut dyn Host), (1, &mut other)].into(), &mut |_| ()).unwrap();
        assert_eq!((every_cycle.fault, every_cycle.results), (None, play(plan).results));
    }
}
