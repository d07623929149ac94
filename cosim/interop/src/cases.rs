//! The matrix.

use crate::bench::Bench;
use crate::network::Network;
use crate::traffic::{Message, Traffic};
use crate::verbs::REGION_BYTES;
use crate::{Action, Fault, Side, Step, pingpong, rping};
use roce_layout::WorkOpcode::{self, *};
use roce_layout::{Service, Status};

pub struct Case {
    pub name: String,
    pub faults: Vec<Fault>,
    pub(crate) service: Service,
    pub(crate) network: Network,
    pub(crate) mtu: u32,
    pub(crate) first_psn: Option<u32>,
    pub(crate) rnr_retry: u8,
    /// Only then do the QPs have a timeout. Otherwise a packet that one side ignores stops the case.
    pub(crate) loses: bool,
    pub(crate) may_resend: bool,
    pub(crate) play: Box<dyn Fn(&mut Bench) -> Step>,
}

type Batch = Vec<(WorkOpcode, u32)>;

impl Case {
    fn new(name: impl ToString, play: impl Fn(&mut Bench) -> Step + 'static) -> Self {
        let (name, play, (faults, network, first_psn)) = (name.to_string(), Box::new(play), Default::default());
        Self {
            name,
            faults,
            service: Service::Rc,
            network,
            mtu: 1024,
            first_psn,
            rnr_retry: 7,
            loses: false,
            may_resend: false,
            play,
        }
    }

    fn of_traffic(name: impl ToString, play: impl Fn(&mut Traffic) -> Step + 'static) -> Self {
        Self::new(name, move |bench| Traffic::play(bench, &play))
    }

    /// Each sender in turn posts the batch at once.
    fn of_batch(name: impl ToString, senders: &[Side], batch: Batch) -> Self {
        let senders = senders.to_vec();
        Self::of_traffic(name, move |traffic| senders.iter().try_for_each(|&from| traffic.exchange(from, &batch)))
    }
}

/// Each operation at sizes around the MTU, and with every pad.
fn sizes(opcodes: &[WorkOpcode], mtu: u32) -> Batch {
    let lengths = [0, 1, 62, mtu - 1, mtu, mtu + 1, 2 * mtu, 3 * mtu + 7];
    lengths.into_iter().flat_map(|length| opcodes.iter().map(move |&opcode| (opcode, length))).collect()
}

fn datagrams() -> Batch {
    sizes(&[Send, SendImmediate], 1024).into_iter().filter(|&(_, length)| length <= 1024).collect()
}

fn mix(mtu: u32) -> Batch {
    vec![
        (Send, 2 * mtu + 3),
        (Read, 2 * mtu + 2),
        (WriteImmediate, 2 * mtu + 1),
        (FetchAdd, 8),
        (Write, mtu),
        (Read, 5),
        (SendImmediate, 6),
    ]
}

/// The message is refused with `status`, and one posted behind it is flushed.
fn refused(traffic: &mut Traffic, from: Side, message: Message, status: Status) -> Step {
    let messages = [message, traffic.message(from, Write, 16)];
    traffic.post(from, &messages)?;
    traffic.expect(from, &[(&messages[0], status), (&messages[1], Status::WrFlushErr)])
}

fn invalidate(traffic: &mut Traffic, from: Side) -> Step {
    let key = traffic.verbs.perishable_key(traffic.bench, from.other())?;
    let [mut send, mut write] = [SendInvalidate, Write].map(|opcode| traffic.message(from, opcode, 1500));
    (send.work.request.immediate, write.work.request.rkey) = (key, key);
    let send = [send];
    traffic.post_receives(from, &send)?;
    traffic.post(from, &send)?;
    traffic.complete(from, &send)?;
    refused(traffic, from, write, Status::RemAccessErr)
}

fn too_long(traffic: &mut Traffic, from: Side) -> Step {
    let message = traffic.message(from, Send, 200);
    traffic.verbs.post_receive(traffic.bench, from.other(), message.work.id, message.remote.start as u64, 199)?;
    let [sender, receiver] = match from {
        Side::Nic => [Status::RemOpErr, Status::LocQpOpErr],
        Side::Linux => [Status::RemInvReqErr, Status::LocLenErr],
    };
    let messages = [message];
    traffic.post(from, &messages)?;
    traffic.expect(from, &[(&messages[0], sender)])?;
    traffic.expect(from.other(), &[(&messages[0], receiver)])
}

fn late_receive(traffic: &mut Traffic, from: Side) -> Step {
    let messages = [traffic.message(from, Send, 300)];
    traffic.post(from, &messages)?;
    traffic.bench.wait_until("two RNR NAKs", |bench| Ok(bench.cable.rnr_naks >= 2))?;
    traffic.post_receives(from, &messages)?;
    traffic.complete(from, &messages)
}

fn no_receive(traffic: &mut Traffic, from: Side) -> Step {
    let messages = [traffic.message(from, Send, 300)];
    traffic.post(from, &messages)?;
    traffic.expect(from, &[(&messages[0], Status::RnrRetryExcErr)])?;
    let (naks, allowed) = (traffic.bench.cable.rnr_naks, traffic.bench.case.rnr_retry);
    traffic.bench.require(naks == u64::from(allowed) + 1, || {
        format!("{from} gave up after {naks} RNR NAKs, with `rnr_retry` {allowed}")
    })
}

/// The next message takes the receive that the broken one had begun to fill.
fn unreliable_loss(traffic: &mut Traffic, from: Side) -> Step {
    let [lost, interrupting, whole] = [(); 3].map(|()| [traffic.message(from, Send, 3000)]);
    traffic.post_receives(from, &whole)?;
    // rxe also drops the message that interrupts a broken one.
    for doomed in [Some(lost), (from == Side::Nic).then_some(interrupting)].iter().flatten() {
        traffic.post(from, doomed)?;
        traffic.expect(from, &[(&doomed[0], Status::Success)])?;
    }
    traffic.post(from, &whole)?;
    traffic.complete(from, &whole)
}

/// Those in which `from` is the requester, or the client.
fn of_role(from: Side) -> Vec<Case> {
    let batch = |name, batch| Case::of_batch(name, &[from], batch);
    let played =
        |name, play: fn(&mut Traffic, Side) -> Step| Case::of_traffic(name, move |traffic| play(traffic, from));
    let wrong = |name, opcode, spoil: fn(&mut Message)| {
        Case::of_traffic(name, move |traffic| {
            let mut message = traffic.message(from, opcode, 200);
            spoil(&mut message);
            refused(traffic, from, message, Status::RemAccessErr)
        })
    };
    let (to, lossy) = (from.other(), |case, faults: &[(Side, &'static str, usize, Action)]| {
        let faults = faults.iter().map(|&(from, name, nth, action)| Fault { from, name, nth, action }).collect();
        Case { faults, loses: true, may_resend: true, ..case }
    });
    let program = |name, service, play: fn(&mut Bench, Side) -> Step| Case {
        service,
        may_resend: true,
        ..Case::new(name, move |bench| play(bench, from))
    };
    use Action::*;
    vec![
        batch("rc_send", sizes(&[Send], 1024)),
        batch("rc_write", [sizes(&[Write], 1024), vec![(Write, 70_000)]].concat()),
        batch("rc_read", [sizes(&[Read], 1024), vec![(Read, 70_000)]].concat()),
        batch("rc_atomics", [[(CompareSwap, 8); 4], [(FetchAdd, 8); 4]].concat()),
        batch("rc_immediate", sizes(&[SendImmediate, WriteImmediate], 1024)),
        played("rc_invalidate", invalidate),
        Case { service: Service::Uc, ..batch("uc_send", sizes(&[Send, SendImmediate], 1024)) },
        Case { service: Service::Uc, ..batch("uc_write", sizes(&[Write, WriteImmediate], 1024)) },
        Case { service: Service::Ud, ..batch("ud_send", datagrams()) },
        Case { first_psn: Some(0xff_fffc), ..batch("psn_wrap", mix(1024)) },
        lossy(
            batch("lost_request", vec![(Write, 5000), (Send, 5000)]),
            &[(from, "WRITE_MIDDLE", 1, Drop), (from, "SEND_FIRST", 1, Drop)],
        ),
        lossy(batch("lost_last_request", vec![(Send, 3000)]), &[(from, "SEND_LAST", 0, Drop)]),
        lossy(batch("lost_ack", vec![(WriteImmediate, 3000)]), &[(to, "ACK", 0, Drop)]),
        lossy(batch("lost_read_response", vec![(Read, 5000), (Read, 100)]), &[(to, "READ_RESPONSE_MIDDLE", 1, Drop)]),
        // Its requester must not take the ACK of the repeated WRITE for the READ's response.
        lossy(
            batch("lost_ack_and_response", vec![(Write, 100), (Read, 100)]),
            &[(to, "ACK", 0, Drop), (to, "READ_RESPONSE", 0, Drop), (from, "READ_REQUEST", 1, Drop)],
        ),
        lossy(batch("lost_atomic_response", vec![(FetchAdd, 8)]), &[(to, "ATOMIC_ACKNOWLEDGE", 0, Drop)]),
        lossy(
            batch("duplicates", mix(1024)),
            &[
                (from, "SEND_MIDDLE", 0, Duplicate),
                (from, "FETCH_ADD", 0, Duplicate),
                (from, "READ_REQUEST", 0, Duplicate),
                (to, "ACK", 0, Duplicate),
            ],
        ),
        lossy(batch("reordered_requests", vec![(Send, 4000), (Write, 4000)]), &[(from, "SEND_MIDDLE", 0, Reorder)]),
        lossy(
            batch("reordered_responses", vec![(Read, 4000), (Send, 100)]),
            &[(to, "READ_RESPONSE_MIDDLE", 0, Reorder)],
        ),
        Case {
            service: Service::Uc,
            ..lossy(played("uc_loss", unreliable_loss), &[(from, "UC_SEND_MIDDLE", 0, Drop)])
        },
        Case { may_resend: true, ..played("rnr", late_receive) },
        Case { may_resend: true, rnr_retry: 2, ..played("rnr_exhausted", no_receive) },
        wrong("bad_key", Write, |message| message.work.request.rkey ^= 0x40),
        wrong("write_out_of_bounds", Write, |it| it.work.request.remote_va += REGION_BYTES - it.remote.end as u64 + 1),
        wrong("read_out_of_bounds", Read, |it| it.work.request.remote_va -= it.remote.start as u64 + 1),
        played("send_too_long", too_long),
        program("rc_pingpong", Service::Rc, pingpong::play),
        program("ud_pingpong", Service::Ud, pingpong::play),
        program("rping", Service::Rc, rping::play),
        Case {
            network: Network { is_ipv6: true, is_tagged: true },
            ..program("rping_vlan_ipv6", Service::Rc, rping::play)
        },
    ]
}

pub fn cases() -> Vec<Case> {
    let named = |from, suffix: &'static str| {
        of_role(from).into_iter().map(move |case| Case { name: case.name.clone() + suffix, ..case })
    };
    let roles =
        std::iter::zip(named(Side::Nic, "_from_nic"), named(Side::Linux, "_from_linux")).flat_map(<[Case; 2]>::from);
    let mtus = (8..=12)
        .map(|log| Case { mtu: 1 << log, ..Case::of_batch(format!("mtu_{}", 1 << log), &Side::BOTH, mix(1 << log)) });
    let networks = Network::all().skip(1).zip(["ipv6", "vlan", "vlan_ipv6"]).flat_map(|(network, name)| {
        let services = [
            (Service::Rc, "rc", mix(1024)),
            (Service::Uc, "uc", sizes(&[Send, Write], 1024)),
            (Service::Ud, "ud", datagrams()),
        ];
        services.map(|(service, prefix, batch)| Case {
            network,
            service,
            ..Case::of_batch(format!("{prefix}_{name}"), &Side::BOTH, batch)
        })
    });
    roles.chain(mtus).chain(networks).collect()
}
