//! The peer of `rping`. Its client offers a buffer to READ and then one to WRITE, and its server copies one to the other.

use crate::bench::Bench;
use crate::programs::with_program;
use crate::verbs::{Done, Received, Verbs};
use crate::{Side, Step};
use rand::RngExt;
use roce_harness::node::Node;
use roce_layout::WorkOpcode;
use roce_nic::driver::{CmEvent, ConnectionManager, QpAttributes};

const PORT: u16 = 7174;
/// Linux takes its own from the request, and would read 0 as a few microseconds.
const TIMEOUT: u8 = 16;
const PINGS: u64 = 4;
const PING_BYTES: usize = 9001;
/// An address, a key and a length.
const OFFER_BYTES: usize = 16;
/// Where things lie in the NIC's region, after the offer that it sends.
const INBOX: usize = 64;
const SOURCE: usize = 1001;
const SINK: usize = 20_003;

struct Peer {
    verbs: Verbs,
    manager: ConnectionManager,
    received: u64,
}

impl Peer {
    fn await_event(&mut self, bench: &mut Bench, wanted: CmEvent) -> Step {
        let event = bench.wait_for(&format!("the connection manager's {wanted:?}"), |bench| {
            Ok(self.manager.poll(bench.node.driver())?)
        })?;
        bench.require(event == wanted, || format!("the connection manager gave {event:?}, not {wanted:?}"))
    }

    fn establish(&mut self, bench: &mut Bench) -> Step {
        self.await_event(bench, CmEvent::Created)?;
        (0..2 * PINGS)
            .try_for_each(|id| self.verbs.post_receive(bench, Side::Nic, id, INBOX as u64, OFFER_BYTES as u32))?;
        self.await_event(bench, CmEvent::Established)
    }

    /// Sends the start of the region if `sends`, and awaits a message if `receives`.
    fn trade(&mut self, bench: &mut Bench, sends: bool, receives: bool) -> Step {
        let received = Some(Received { length: OFFER_BYTES as u32, ..Received::default() });
        let mut expected = Vec::from_iter(receives.then_some(Done { id: self.received, status: 0, received }));
        self.received += u64::from(receives);
        if sends {
            self.verbs.post(
                bench,
                Side::Nic,
                &[self.verbs.work(Side::Nic, 0, WorkOpcode::Send, 0, OFFER_BYTES as u32)],
            )?;
            expected.push(Done::default());
        }
        self.verbs.expect(bench, Side::Nic, &expected)
    }

    fn be_client(&mut self, bench: &mut Bench) -> Step {
        bench.wait_until("rping to listen", |bench| Ok(bench.sh("rdma resource show cm_id")?.contains("LISTEN")))?;
        self.manager.connect(bench.node.driver(), PORT)?;
        self.establish(bench)?;
        for ping in 0..PINGS {
            // The server copies a C string.
            let text = Vec::from_iter((1..PING_BYTES).map(|_| bench.rng.random_range(b'A'..=b'Z')).chain([0]));
            let region = self.verbs.region;
            bench.node.driver().write(&region, region.va + SOURCE as u64, &text)?;
            for offset in [SOURCE, SINK] {
                let offer = [
                    &(region.va + offset as u64).to_be_bytes()[..],
                    &region.key.to_be_bytes(),
                    &(PING_BYTES as u32).to_be_bytes(),
                ];
                self.verbs.store(bench, Side::Nic, &offer.concat())?;
                self.trade(bench, true, true)?;
            }
            let is_copied = self.verbs.load(bench, Side::Nic)?[SINK..].starts_with(&text);
            bench.require(is_copied, || format!("ping {ping} came back changed"))?;
        }
        self.manager.disconnect(bench.node.driver())?;
        self.await_event(bench, CmEvent::Disconnected)
    }

    /// The client compares the two buffers.
    fn be_server(&mut self, bench: &mut Bench) -> Step {
        self.manager.listen(PORT);
        self.establish(bench)?;
        self.trade(bench, false, true)?;
        for (opcode, left) in
            std::iter::zip([WorkOpcode::Read, WorkOpcode::Write].into_iter().cycle(), (0..2 * PINGS).rev())
        {
            let offer = u128::from_be_bytes(
                *self.verbs.load(bench, Side::Nic)?[INBOX..].first_chunk().expect("the region is larger"),
            );
            let mut work = self.verbs.work(Side::Nic, 0, opcode, SOURCE as u64, offer as u32);
            (work.request.remote_va, work.request.rkey) = ((offer >> 64) as u64, (offer >> 32) as u32);
            self.verbs.post(bench, Side::Nic, &[work])?;
            self.verbs.expect(bench, Side::Nic, &[Done::default()])?;
            self.trade(bench, true, left > 0)?;
        }
        self.await_event(bench, CmEvent::Disconnected)
    }
}

pub(crate) fn play(bench: &mut Bench, client: Side) -> Step {
    let verbs = Verbs::new(bench)?;
    let attributes = QpAttributes {
        expected_psn: verbs.attributes.send_psn,
        timeout: TIMEOUT,
        max_rd_atomic: 1,
        max_dest_rd_atomic: 1,
        ..verbs.attributes
    };
    let mut peer = Peer { manager: ConnectionManager::open(bench.node.driver(), attributes)?, verbs, received: 0 };
    let (address, role) =
        (bench.case.network.address(client.other()), if client == Side::Nic { "-s" } else { "-c -V" });
    let command = format!("rping {role} -v -a {address} -p {PORT} -C {PINGS} -S {PING_BYTES}");
    with_program(bench, &command, "ping data: ", |bench| {
        if client == Side::Nic { peer.be_client(bench) } else { peer.be_server(bench) }
    })
}
