use super::*;
use crate::scenario::QpGroup;
use roce_wire::{Route, ipv4};

const ROOM: u32 = 150;

/// `b` has four receives in an inbox.
fn with_inbox(delivery: Delivery, is_shared: bool) -> Fixture {
    let route = Route { dest_ip: ipv4(0x0a00_0001), ..Route::default() };
    let mut fixture = Fixture::unconnected(Settings::default().addressed_by(&route));
    let attributes = RegionAttributes { va: 0x9000, length: 1000, access: Access::ALL, ..Default::default() };
    let region = Buffer::whole(1, fixture.drivers[1].register_region(attributes).unwrap());
    let inbox = Inbox::new(region, 4, ROOM, is_shared, false);
    let inbox = fixture.scoreboard.add_inbox(inbox, &mut fixture.drivers.each_mut());
    assert_eq!(std::iter::from_fn(|| fixture.scoreboard.stock(inbox, |_| Order::default())).count(), 4);
    fixture.scoreboard.connect(QPNS, delivery, [None, Some(inbox)]);
    fixture
}

fn two_sends(delivery: Delivery, is_shared: bool) -> Fixture {
    let send = |fixture: Fixture| fixture.post(WorkOpcode::Send, |message| message.target = None);
    send(send(with_inbox(delivery, is_shared)))
}

impl Fixture {
    fn put(&mut self, receive: u64, offset: u32, bytes: &[u8]) {
        let offset = receive * QpGroup::receive_stride(ROOM.into()) + u64::from(offset);
        self.scoreboard.shared.inboxes[0].region.part(offset, 0).write(&mut self.drivers[1], bytes);
    }

    fn fill(&mut self, receive: u64, id: usize, length: usize) {
        let Message { data, .. } = self.messages[id];
        let bytes = self.scoreboard.shared.pattern.bytes(data, length).to_vec();
        self.put(receive, self.messages[id].header_bytes(), &bytes);
    }

    fn deliver(&mut self, receive: u64, id: usize) -> Result<usize, String> {
        self.fill(receive, id, BYTES as usize);
        self.succeed(1, receive)
    }
}

#[test]
fn only_a_lossy_stream_may_skip_a_message() {
    for delivery in [Delivery::Reliable, Delivery::Lossless, Delivery::Lossy] {
        let mut fixture = two_sends(delivery, true);
        (0..2).for_each(|id| assert_eq!(fixture.succeed(0, id), Ok(0)));
        assert_eq!(fixture.scoreboard.is_busy(), delivery != Delivery::Lossy);
        match delivery {
            Delivery::Lossy => fixture.deliver(0, 1).and_then(|_| fixture.finish()).unwrap(),
            _ => assert_blames(fixture.deliver(0, 1), "is received, but memory differs"),
        }
    }
}

#[test]
fn a_lossy_stream_delivers_whole_in_order_and_once() {
    for (first, cause) in [(0, "none of the messages on their way"), (1, "no message is on its way")] {
        let mut fixture = two_sends(Delivery::Lossy, false);
        fixture.deliver(0, first).unwrap();
        assert_blames(fixture.deliver(1, 0), cause);
    }
    let mut fixture = two_sends(Delivery::Lossy, false);
    fixture.fill(0, 0, 99);
    assert_blames(fixture.succeed(1, 0), "byte 99 of 100");
}

#[test]
fn a_stray_byte_in_an_inbox_fails() {
    for (offset, cause) in [(BYTES, "past its end"), (ROOM, "next to its buffer"), (500, "outside every message")] {
        let mut fixture = two_sends(Delivery::Lossless, false);
        fixture.put(0, offset, &[0]);
        assert_blames(fixture.deliver(0, 0).and_then(|_| fixture.finish()), cause);
    }
}

#[test]
fn only_shared_receives_may_complete_out_of_order_and_none_may_leak() {
    assert_blames(two_sends(Delivery::Lossless, false).deliver(1, 0), "receive 1 completes before receive 0");
    let mut fixture = two_sends(Delivery::Reliable, true);
    fixture.deliver(1, 0).unwrap();
    assert_blames(fixture.finish(), "shared receive 0 never completed");
    fixture.deliver(0, 1).unwrap();
    fixture.finish().unwrap();
}

#[test]
fn an_unreliable_write_must_arrive_unless_it_may_be_lost_or_is_refused() {
    assert_blames(with_inbox(Delivery::Lossless, false).write().finish(), "was sent, but memory differs");
    let mut lossy = with_inbox(Delivery::Lossy, false).write();
    lossy.finish().unwrap();
    lossy.scribble(5);
    assert_blames(lossy.finish(), "byte 5 of 100");
    let doom = Doom { receive_status: Status::WrFlushErr, ..Doom::default() };
    let refused = with_inbox(Delivery::Lossy, false).post(WorkOpcode::Write, |message| message.doom = Some(doom));
    assert_blames(refused.place(0).finish(), "was sent, but memory differs");
}

#[test]
fn an_inbox_is_flushed_if_and_only_if_its_qp_fails() {
    assert_blames(with_inbox(Delivery::Lossy, false).fail(1, 0, Status::WrFlushErr), "no cause to fail");
    assert_blames(with_inbox(Delivery::Reliable, true).fail(1, 0, Status::WrFlushErr), "no message is on its way");
    let doom = Doom { receive_status: Status::LocLenErr, partly_placed: true, is_fatal: true, ..Doom::default() };
    let mut fixture =
        with_inbox(Delivery::Lossless, false).post(WorkOpcode::Send, |it| (it.target, it.doom) = (None, Some(doom)));
    fixture.fail(1, 0, Status::LocLenErr).unwrap();
    assert_blames(fixture.finish(), "has failed, but not flushed all its receives");
    (1..4).for_each(|id| assert_eq!(fixture.fail(1, id, Status::WrFlushErr), Ok(0)));
    fixture.finish().unwrap();
}

#[test]
fn a_datagram_needs_its_header_its_length_and_its_source() {
    let receive = |spoilt: Option<u32>, length, source_qp| {
        let datagram = |message: &mut Message| (message.target, message.gid_index) = (None, Some(0));
        let mut fixture = with_inbox(Delivery::Lossless, false).post(WorkOpcode::Send, datagram);
        fixture.fill(0, 0, BYTES as usize);
        fixture.put(0, 20, &[0x45, 0, 0, 152, 0, 0, 0x40, 0, 64, 17, 0, 0, 10, 0, 0, 1, 10, 0, 0, 1]);
        spoilt.inspect(|&offset| fixture.put(0, offset, &[0xff]));
        fixture.complete(1, 0, |done| (done.length, done.source_qp) = (length, source_qp))
    };
    receive(None, 140, QPNS[0]).unwrap();
    assert_blames(receive(None, 100, QPNS[0]), "its length is 100, not 140");
    assert_blames(receive(None, 140, 0), "its source QP is 0, not 17");
    for offset in [0, 19, 20, 23, 29, 32, 39] {
        assert_blames(receive(Some(offset), 140, QPNS[0]), "its network header differs");
    }
}
