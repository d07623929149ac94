//! Our own NIC as if it were foreign, since it has every feature that one may declare.

use crate::common::Desk;
use roce_harness::dut::{self, Connection, Dut, Host, Message, Step, Trial};
use roce_harness::scenario::Op;
use roce_harness::{Block, Report, RunOptions};
use roce_layout::{Settings, WorkOpcode, WorkRequest, reg};
use roce_nic::HostMemory;
use roce_nic::driver::{Access, Driver, MemoryRegion, QpAttributes, RegionAttributes, Work};
use roce_verilator::{Design, Library, Toolchain};
use roce_wire::{Psn, Route};

const FILE: &str = r#"
kind = "nic"
top = "roce_nic"
file_list = "files.f"
buses = { tx = "tx", rx = "rx", m_axi = "m_axi", s_axil = "s_axil", host_in = "side_tx", host_out = "side_rx" }

[features]
sends = ["write", "write_immediate", "send", "send_immediate", "read"]
serves = ["write", "write_immediate", "send", "send_immediate", "read"]
mtu = 1024
max_reads = 4
resends = true
drops_damaged = true
pause = "pfc"

[bind]
icrc_insert = { valid = "icrc_valid", icrc = "icrc" }
qp_cache = { valid = "accepts", qpn = "applied_packet.frame.dest_qp", expected_psn = "updated_qp.responder.expected_psn" }
dma = { valid = "accepts && has_payload", length = "applied_packet.frame.payload_length" }
"#;

const SIGNALS: &str = "
wire accepts = applies && u_commit.outcome == OUTCOME_REQUEST_ACCEPTED;
wire has_payload = applied_packet.frame.payload_length != '0;";

/// Our driver, whose changes to its memory become steps.
#[derive(Default)]
struct OwnHost {
    /// With the region that the peer may use, and that of our own buffers.
    opened: Option<(Driver, [MemoryRegion; 2])>,
    known: HostMemory,
    qpn: u32,
    /// It forgets to put a READ's data where the NIC will look.
    is_forgetful: bool,
}

impl OwnHost {
    fn changes(&mut self, step: fn(u64, &[u8]) -> Step) -> Vec<Step> {
        let (driver, mut steps) = (&mut self.opened.as_mut().unwrap().0, Vec::new());
        for (start, bytes) in driver.memory().contents() {
            let mut before = vec![0; bytes.len()];
            self.known.read(start, &mut before);
            if before == bytes {
                continue;
            }
            let changed = Vec::from_iter((0..bytes.len()).filter(|&at| before[at] != bytes[at]));
            let runs = changed.chunk_by(|one, next| one + 1 == *next);
            steps.extend(runs.map(|run| step(start + run[0] as u64, &bytes[run[0]..][..run.len()])));
            self.known.write(start, bytes);
        }
        let writes = std::iter::from_fn(|| driver.take_register_write());
        steps.extend(writes.map(|(address, value)| Step::Write { address: address.into(), value }));
        steps
    }

    fn stores(&mut self) -> Vec<Step> {
        self.changes(|address, bytes| Step::Store { address, bytes: bytes.into() })
    }

    /// Where the NIC has the message's data.
    fn buffer(&mut self, message: &Message) -> (&mut Driver, MemoryRegion) {
        let (driver, regions) = self.opened.as_mut().unwrap();
        (driver, regions[usize::from(!message.is_incoming)])
    }
}

impl Host for OwnHost {
    fn connect(&mut self, Connection { nic, peer, features }: &Connection) -> Vec<Step> {
        let settings =
            Settings { link_bits: 64, tick_cycles: 2048, qp_table_log: 4, region_table_log: 4, ..Settings::default() };
        let route = Route { dest_mac: nic.mac, dest_ip: nic.gid(), ..Route::default() };
        let mut driver = Driver::open(settings.addressed_by(&route), 1).unwrap();
        driver.create_cq(1024).unwrap();
        let regions = [(nic, Some(nic.rkey)), (peer, None)].map(|(end, key)| {
            let attributes = RegionAttributes { va: end.address, length: 1 << 18, pd: 0, access: Access::ALL, key };
            driver.register_region(attributes).unwrap()
        });
        let qp = QpAttributes {
            qpn: nic.qpn,
            peer_qpn: peer.qpn,
            peer_mac: peer.mac,
            peer_ip: peer.gid(),
            send_psn: Psn::wrapping(nic.psn),
            expected_psn: Psn::wrapping(peer.psn),
            mtu: features.mtu,
            send_slots: 256,
            receive_slots: 256,
            timeout: 2,
            ..QpAttributes::default()
        };
        driver.create_qp(&qp).unwrap();
        (self.opened, self.qpn) = (Some((driver, regions)), nic.qpn);
        let ready = Step::Poll { address: reg::COMMANDS_PENDING.into(), mask: u32::MAX, value: 0 };
        [self.stores(), vec![ready]].concat()
    }

    fn post(&mut self, message: &Message) -> Vec<Step> {
        let (qpn, is_source) =
            (self.qpn, message.is_incoming == (message.op == Op::Read) && !(self.is_forgetful && message.is_incoming));
        let (driver, region) = self.buffer(message);
        driver.write(&region, message.address, if is_source { &message.data } else { &[] }).unwrap();
        let opcode = match message.op {
            Op::Write => WorkOpcode::Write,
            Op::WriteImmediate => WorkOpcode::WriteImmediate,
            Op::Send => WorkOpcode::Send,
            Op::SendImmediate => WorkOpcode::SendImmediate,
            _ => WorkOpcode::Read,
        };
        let &Message { address: remote_va, rkey, immediate, .. } = message;
        let buffer = WorkRequest {
            local_va: remote_va,
            lkey: region.key,
            length: message.data.len() as u32,
            ..WorkRequest::default()
        };
        if !message.is_incoming {
            let request = WorkRequest { opcode: opcode as u8, remote_va, rkey, immediate, ..buffer };
            driver.post_send(qpn, &[Work { id: 0, request }]).unwrap();
        } else if !matches!(message.op, Op::Write | Op::Read) {
            driver.post_receive(qpn, &[Work { id: 0, request: buffer }]).unwrap();
        }
        self.stores()
    }

    fn verify(&mut self, message: &Message) -> Vec<Step> {
        let (driver, region) = self.buffer(message);
        driver.write(&region, message.address, &message.data).unwrap();
        self.changes(|address, bytes| Step::Expect { address, bytes: bytes.into() })
    }
}

/// It looks for the data of its messages in the wrong place.
struct Confused(OwnHost);

impl Host for Confused {
    fn connect(&mut self, connection: &Connection) -> Vec<Step> {
        self.0.connect(connection)
    }

    fn post(&mut self, message: &Message) -> Vec<Step> {
        self.0.post(message)
    }

    fn verify(&mut self, message: &Message) -> Vec<Step> {
        self.0.verify(&Message { address: message.address + 1, ..message.clone() })
    }
}

#[test]
fn it_passes_every_trial_and_a_host_that_errs_fails() {
    let (desk, dut, toolchain) = (Desk::new(), Dut::parse("own", FILE).unwrap(), Toolchain::find().unwrap());
    desk.nic_with(SIGNALS);
    let source = toolchain.preprocess(&dut.files(&desk.path("rtl")).unwrap()).unwrap().followed_by(&dut.bindings());
    let design = Design { top: dut.top.clone(), params: [("DATA_WIDTH".into(), 64)].into(), ..Design::default() };
    let library = Library::load(&toolchain.build_from(&source, &design, false, || ()).unwrap()).unwrap();
    let library = library.with_wiring(dut.wiring(library.ports()).unwrap());
    let run = |name: &str, seed, host: &mut dyn Host| -> Report {
        let text =
            std::fs::read_to_string(format!("{}/scenarios/nic/{name}.toml", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let options = RunOptions { seed, ..RunOptions::default() };
        dut::run(&library, &dut, &Trial::parse(name, &text).unwrap(), Some(host), &options, &mut |_| ()).unwrap()
    };
    for name in ["plain", "edges", "stalls", "loss", "reordering", "corruption", "pause"] {
        for seed in 1..=2 {
            let Report { failure, checked, .. } = run(name, seed, &mut OwnHost::default());
            assert_eq!(failure, None, "{name}, seed {seed}");
            assert!(checked.dma > 0 && checked.qp_cache > checked.dma && checked.icrc > checked.wire, "{checked:?}");
        }
    }
    let failure = run("plain", 1, &mut OwnHost { is_forgetful: true, ..OwnHost::default() }).failure.unwrap();
    assert!(failure.block == Block::Scoreboard && failure.message.contains("the peer's Read of"), "{failure:?}");
    let failure = run("plain", 1, &mut Confused(OwnHost::default())).failure.unwrap();
    assert!(failure.message.contains("bytes in memory at"), "{failure:?}");
}
