//! Makes any scenario one that is valid, short, and passed by a correct NIC.

use crate::document::{Document, path_of};
use crate::patience::set_timeouts;
use roce_harness::Scenario;
use roce_harness::node::Hardware;
use roce_harness::scenario::{Action, Mistake, Numbers, Op, Peer, QpGroup, Service, Sides, Start, Traffic};
use roce_layout::Status;

/// Of a QP's seven retries, link faults may take these.
const MOST_FAULTS: usize = 5;
const MOST_LOSS: f64 = 0.02;
const MOST_BYTES: u64 = 1 << 20;
const MOST_OPERATIONS: u64 = 600;
const DEREGISTERED_BYTES: u64 = 512 << 10;
const HEADROOM_BYTES: u64 = 16 << 10;
const SMALLEST_MTU: u64 = 256;

/// Gives up what does not suit the rest, and works out the statuses and timeouts. `None` if nothing is left to run.
pub fn settle(mut scenario: Scenario) -> Option<Scenario> {
    loop {
        arrange(&mut scenario);
        let Err(invalid) = scenario.check() else {
            set_timeouts(&mut scenario);
            return Some(scenario);
        };
        // The key goes back to its default, and if that is no better, the table that holds it goes.
        let (path, whole) = (path_of(&invalid.key), Document::whole(&scenario));
        let without = |length| {
            let mut document = whole.clone();
            let mut shorter = document.remove(&path[..length]).then(|| document.read())??;
            arrange(&mut shorter);
            (shorter != scenario).then_some(shorter)
        };
        scenario = (1..=path.len()).rev().find_map(without)?;
    }
}

fn clamp(numbers: &mut Numbers, low: u64, high: u64) {
    if numbers.min() < low || numbers.max() > high {
        *numbers = (numbers.min().clamp(low, high)..=numbers.max().clamp(low, high)).into();
    }
}

/// How many times each of a group's tables is posted, by both sides together.
pub(crate) fn repeats(group: &QpGroup, traffic: &Traffic) -> u64 {
    group.count * traffic.from.iter().count() as u64
}

pub(crate) fn total(scenario: &Scenario, of: impl Fn(&Traffic) -> u64) -> u64 {
    let tables = scenario.qps.iter().flat_map(|group| group.traffic.iter().map(move |traffic| (group, traffic)));
    tables.map(|(group, traffic)| repeats(group, traffic).saturating_mul(of(traffic))).fold(0, u64::saturating_add)
}

/// What may be in flight at once, with headers.
pub(crate) fn bytes_in_flight(scenario: &Scenario) -> u64 {
    total(scenario, |it| it.count.min(it.depth) * (1 + u64::from(it.has_pairs())) * (it.size.max() * 3 / 2 + 256))
}

fn arrange(scenario: &mut Scenario) {
    scenario.expect = Default::default();
    scenario.qps.iter_mut().for_each(arrange_group);
    scenario.qps.retain(|group| !group.traffic.is_empty());
    shorten(scenario);
    limit_faults(scenario);
    avoid_overflow(scenario);

    // A lost NAK would change the status.
    for at in 0..scenario.qps.len() {
        let is_lossy = scenario.is_lossy(&scenario.qps[at]);
        arrange_errors(&mut scenario.qps[at], is_lossy);
    }
    let first = scenario.qps.first().filter(|group| group.unruly.is_none());
    let a_posts = first.is_some_and(|group| group.traffic.iter().all(|it| it.from != Sides::B && it.error.is_none()));
    for reset in &mut scenario.reset {
        reset.bus_error = reset.bus_error.filter(|_| a_posts);
        if reset.bus_error.is_some() {
            reset.at = 0.into();
        }
    }
    // For now, since the right ones can be worked out only from valid values.
    if scenario.may_lose_packets() {
        scenario.qps.iter_mut().for_each(|group| _ = group.timeout.get_or_insert(31.into()));
    }
}

fn arrange_group(group: &mut QpGroup) {
    let is_datagram = group.service == Service::Ud;
    group.finishes = None;
    group.multicast &= is_datagram && group.unruly.is_none();
    group.qp1 &= is_datagram;
    group.completion_queues = group.completion_queues.min(2 * group.count);
    clamp(&mut group.min_rnr_timer, 1, 12);
    if group.unruly.is_some() {
        (group.drain, group.recreate) = (0.0, 0.0);
    } else {
        (group.remote_write, group.remote_read, group.remote_atomic, group.retry_count) = (true, true, true, 7);
    }
    let has_inboxes = group.has_inboxes();
    if !has_inboxes {
        group.refill_delay = 0.into();
    }
    for traffic in &mut group.traffic {
        traffic.depth = traffic.depth.clamp(1 + u64::from(traffic.has_pairs()), group.ring_slots.max(2));
        clamp(&mut traffic.batch, 1, traffic.depth);
        clamp(&mut traffic.size, 0, if is_datagram { group.mtu.min() } else { DEREGISTERED_BYTES });
        if has_inboxes {
            traffic.receive_delay = 0.into();
        }
        if group.unruly.as_ref().is_some_and(|unruly| unruly.state != Start::Rts) {
            traffic.from = Sides::B;
        }
    }
}

fn shorten(scenario: &mut Scenario) {
    let bytes = |scenario: &Scenario| total(scenario, |traffic| traffic.count.saturating_mul(traffic.size.max()));
    while bytes(scenario) > MOST_BYTES || total(scenario, |traffic| traffic.count) > MOST_OPERATIONS {
        let before = total(scenario, |traffic| traffic.count);
        let counts = scenario.qps.iter_mut().flat_map(|group| &mut group.traffic).map(|traffic| &mut traffic.count);
        counts.for_each(|count| *count = count.div_ceil(2));
        if total(scenario, |traffic| traffic.count) == before {
            scenario.qps.iter_mut().for_each(|group| group.count = group.count.div_ceil(2));
        }
        if total(scenario, |traffic| traffic.count) == before {
            return;
        }
    }
}

/// Either a few chosen frames are lost or each with a small chance, so that retries do not run out.
fn limit_faults(scenario: &mut Scenario) {
    let link = &mut scenario.link;
    link.fault.truncate(MOST_FAULTS);
    link.fault.retain(|fault| fault.from != Sides::Both && fault.frames.min() == fault.frames.max());
    let most = if link.fault.iter().any(|fault| fault.action != Action::Mark) { 0.0 } else { MOST_LOSS };
    for chance in [&mut link.drop, &mut link.duplicate, &mut link.reorder, &mut link.corrupt] {
        *chance = chance.min(most);
    }
    if scenario.qps.iter().any(|group| group.service != Service::Rc && group.unruly.is_none()) {
        (link.duplicate, link.reorder) = (0.0, 0.0);
        link.fault.retain(|fault| !matches!(fault.action, Action::Duplicate | Action::Reorder));
    }
}

/// A lossless priority stays so only if the buffer has headroom for it, and its pauses are not overruled.
fn avoid_overflow(scenario: &mut Scenario) {
    let buffer = scenario.params.get("RX_BUFFER_BYTES").map_or(Hardware::default().rx_buffer_bytes as u64, |&it| it);
    scenario.nic.xoff_bytes = scenario.nic.xoff_bytes.filter(|&xoff| xoff <= buffer / 4);
    let is_light = bytes_in_flight(scenario) <= buffer / 2;
    let has_spare = bytes_in_flight(scenario) <= HEADROOM_BYTES && buffer >= 4 * HEADROOM_BYTES;
    // The priorities that have no share of their own need room too.
    let mut unshared = buffer.saturating_sub(HEADROOM_BYTES);
    for priority in &mut scenario.nic.priority {
        priority.xoff_bytes = priority.xoff_bytes.filter(|&xoff| xoff <= buffer / 32);
        let share = HEADROOM_BYTES + priority.xoff_bytes.or(scenario.nic.xoff_bytes).unwrap_or(buffer / 4);
        priority.headroom_bytes =
            priority.headroom_bytes.filter(|_| has_spare && share <= unshared).map(|_| HEADROOM_BYTES);
        unshared -= priority.headroom_bytes.map_or(0, |_| share);
        priority.dscp = priority.dscp.take().filter(|_| is_light);
    }
    if is_light {
        return;
    }
    scenario.nic.global_pause &= scenario.side.is_empty();
    scenario.qps.iter_mut().for_each(|group| (group.dscp, group.pcp) = (None, None));
    let lossless = &scenario.nic.lossless;
    let is_used = |priority: &u64| scenario.qps.iter().any(|group| group.priority.contains(*priority));
    if lossless.iter().copied().filter(is_used).count() > 1 || !(0..8).filter(is_used).all(|it| lossless.contains(&it))
    {
        scenario.nic.lossless.retain(|priority| !is_used(priority));
    }
    if scenario.peer == Peer::Rtl {
        scenario.pause.clear();
    }
    scenario.pause.iter_mut().for_each(|pause| pause.to = Sides::A);
    if buffer < Hardware::default().rx_buffer_bytes as u64 {
        scenario.link.delay = scenario.link.delay.min(25);
        scenario.side.clear();
    }
}

/// Leaves a group one deliberate error at most, with the statuses that it causes.
fn arrange_errors(group: &mut QpGroup, is_lossy: bool) {
    let mut may_fail = !is_lossy && !group.multicast;
    for traffic in &mut group.traffic {
        let op = traffic.error.and_then(|error| traffic.ops.iter().copied().find(|&op| error.applies_to(op)));
        let error = traffic.error.zip(op).filter(|_| may_fail && (group.unruly.is_none() || group.count == 1));
        (traffic.error, traffic.status, traffic.receive_status) = (None, Status::Success, Status::WrFlushErr);
        let Some((error, op)) = error else { continue };
        may_fail = false;
        (traffic.error, traffic.ops) = (Some(error), vec![op]);
        (traffic.status, traffic.receive_status) = statuses(error, op, group.service);
        // Only a WRITE of one packet is sure to show its refusal in its receive.
        let is_short = op == Op::WriteImmediate || group.service == Service::Ud;
        clamp(&mut traffic.size, 1, if is_short { SMALLEST_MTU - 1 } else { DEREGISTERED_BYTES });
        if error.deregisters() && !is_short {
            (traffic.size, traffic.count) = (DEREGISTERED_BYTES.into(), 1);
            (group.count, group.completion_queues) = (1, group.completion_queues.min(2));
        }
        if error == Mistake::BadList {
            clamp(&mut traffic.sges, 1, 12);
        }
        if traffic.from == Sides::Both {
            traffic.from = Sides::A;
        }
        (group.drain, group.recreate) = (0.0, 0.0);
    }
    if group.traffic.iter().any(|traffic| traffic.error == Some(Mistake::NoReceive)) || group.unruly.is_some() {
        group.rnr_retry = group.rnr_retry.min(6);
        group.traffic.iter_mut().for_each(|traffic| traffic.receive_delay = 0.into());
    } else {
        group.rnr_retry = 7;
    }
}

/// How the message and its receive end.
fn statuses(error: Mistake, op: Op, service: Service) -> (Status, Status) {
    use Mistake::*;
    let is_send = matches!(op, Op::Send | Op::SendImmediate | Op::SendInvalidate);
    let (sent, received) = match error {
        BadLkey | LocalBounds | LocalMisaligned | InvalidatedLkey | LocalBusError | LocalDeregistered => {
            (Status::LocProtErr, None)
        }
        BadOpcode | BadRegistration => (Status::LocQpOpErr, None),
        BadLength | BadList => (Status::LocLenErr, None),
        RemoteBusError | RemoteDeregistered | BadReceiveKey if is_send => (Status::RemOpErr, Some(Status::LocProtErr)),
        RemoteBusError | BadReceiveKey => (Status::RemOpErr, None),
        RemoteMisaligned => (Status::RemInvReqErr, None),
        RemoteDeregistered | BadRkey | RemoteBounds | NoRights | WrongPd | InvalidatedKey => {
            (Status::RemAccessErr, (op == Op::WriteImmediate).then_some(Status::LocAccessErr))
        }
        ReceiveTooShort => (Status::RemInvReqErr, Some(Status::LocLenErr)),
        NoReceive => (Status::RnrRetryExcErr, None),
        DeadLink => (Status::RetryExcErr, None),
    };
    (
        if service == Service::Rc || error.is_local() { sent } else { Status::Success },
        received.unwrap_or(Status::WrFlushErr),
    )
}
