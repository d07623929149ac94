//! The messages of one send queue, and their completions there. `receive` has the peer's side.

mod lifecycle;
mod receive;
mod unruly;

use super::{Contents, Doom, Hosts, Load, Message, Pattern, Word};
use roce_layout::{Event, Status, WorkOpcode};
use roce_nic::driver::WorkCompletion;
use std::collections::VecDeque;

/// What becomes of a message that completes with success.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Delivery {
    /// It has arrived.
    Reliable,
    /// It has left, and will arrive.
    Lossless,
    /// It has left.
    Lossy,
    /// Nothing is known, since the peer or the host breaks the rules.
    Unruly,
}

struct Entry {
    message: Message,
    /// An atomic's time on its word.
    posted: u64,
    sent: Option<Status>,
    received: Option<Status>,
}

pub(crate) struct Stream {
    side: usize,
    pub qpn: u32,
    /// The QP that its datagrams come from, which is another if they are copies.
    source_qp: u32,
    pub(super) delivery: Delivery,
    /// Where the peer's receives come from, unless each message has its own.
    pub inbox: Option<usize>,
    /// Messages that hold their buffer. One that has failed holds it to the end, as its packets may yet arrive.
    entries: VecDeque<Entry>,
    first_id: u64,
    /// The oldest message whose work request has not completed.
    next_send: u64,
    /// The messages whose receives have not completed.
    receives: VecDeque<u64>,
    /// The peer is done with every SEND and WRITE before this one.
    next_unseen: u64,
    /// The message with which a QP fails.
    doom: Option<(u64, Doom)>,
    send_failure: Option<Status>,
    /// The peer's QP has shown that it is in error.
    receive_failed: bool,
    pub(super) load: Load,
    /// What its QP must raise for a step that the workload has asked of it.
    pub awaited_event: Option<Event>,
    /// Its QP is being destroyed, so any work may be flushed.
    pub is_closing: bool,
    /// Its completions may be lost.
    pub(super) is_given_up: bool,
    /// Its QP has raised the event of a refusal.
    has_refused: bool,
    /// Its QP has raised LAST_WQE_REACHED.
    left_srq: bool,
    /// Its QP was created in mid-traffic, so a packet may have found it in RTR.
    may_establish: bool,
}

impl Stream {
    pub(super) fn new(side: usize, qpn: u32, delivery: Delivery, inbox: Option<usize>) -> Self {
        Self {
            side,
            qpn,
            source_qp: qpn,
            delivery,
            inbox,
            entries: VecDeque::new(),
            first_id: 0,
            next_send: 0,
            receives: VecDeque::new(),
            next_unseen: 0,
            doom: None,
            send_failure: None,
            receive_failed: false,
            load: Load::default(),
            awaited_event: None,
            is_closing: false,
            is_given_up: false,
            has_refused: false,
            left_srq: false,
            may_establish: false,
        }
    }

    /// The messages that count against the traffic's depth.
    pub fn in_flight(&self) -> u64 {
        match self.delivery {
            Delivery::Reliable => self.entries.len() as u64,
            Delivery::Lossless => self.load.messages.max(self.receives.len() as u64),
            Delivery::Lossy | Delivery::Unruly => self.load.messages,
        }
    }

    /// Whether a completion of the send queue must come even if nothing more is posted.
    pub fn awaits_signal(&self) -> bool {
        self.entries.iter().rev().take_while(|entry| entry.sent.is_none()).any(|entry| entry.message.signalled)
    }

    pub fn has_failed(&self) -> bool {
        self.send_failure.is_some() || self.receive_failed
    }

    /// Whether the QP that receives this stream is known to be in error.
    pub(super) fn peer_has_failed(&self, opposite: &Self) -> bool {
        let refused = matches!(self.send_failure, Some(Status::RemInvReqErr | Status::RemAccessErr | Status::RemOpErr));
        let only_sends_fail = opposite.doom.is_some() && !opposite.takes_qp_down();
        refused || self.receive_failed || (opposite.send_failure.is_some() && !only_sends_fail)
    }

    /// Whether its doom puts a QP in error. After a failure of their own sends, UC and UD go on receiving.
    pub(super) fn takes_qp_down(&self) -> bool {
        self.doom.is_some_and(|(_, doom)| self.delivery == Delivery::Reliable || doom.status == Status::Success)
    }

    pub(super) fn post(&mut self, mut message: Message, words: &mut [Word]) -> u64 {
        let id = self.first_id + self.entries.len() as u64;
        if self.delivery == Delivery::Unruly {
            (message.atomic, message.doom, message.target, message.has_receive) = Default::default();
        }
        let posted = message.atomic.map_or(0, |atomic| words[atomic.word].post());
        self.doom = self.doom.or(message.doom.filter(|doom| doom.is_fatal).map(|doom| (id, doom)));
        if message.doom.is_some_and(|doom| doom.is_late) && self.delivery == Delivery::Lossless {
            self.delivery = Delivery::Lossy;
        }
        self.load.messages += 1;
        self.load.bytes += u64::from(message.length);
        self.entries.push_back(Entry { message, posted, sent: None, received: None });
        let message = &self.entry(id).message;
        let reaches_peer = self.delivery == Delivery::Reliable || !self.is_refused(id) || message.fails_receive();
        self.receives.extend((message.has_receive && reaches_peer).then_some(id));
        id
    }

    pub(super) fn post_copy(&mut self, from: u32, message: Message) {
        self.receives.push_back(self.next_send);
        self.entries.push_back(Entry { message, posted: 0, sent: Some(Status::Success), received: None });
        (self.source_qp, self.next_send) = (from, self.next_send + 1);
    }

    /// Whether the message comes after a QP's failure, and may arrive all the same.
    fn may_overrun(&self, id: u64) -> bool {
        self.doom.is_some_and(|(doomed, doom)| doom.is_late && id > doomed)
    }

    /// Whether the message is doomed, or comes after a QP's failure and cannot arrive.
    fn is_refused(&self, id: u64) -> bool {
        self.entry(id).message.doom.is_some() || self.doom.is_some_and(|(doomed, doom)| id > doomed && !doom.is_late)
    }

    fn never_ran(&self, id: u64) -> bool {
        self.is_refused(id) && !self.entry(id).message.doom.is_some_and(|doom| doom.partly_placed)
    }

    /// A receive whose message failed stays posted for good, unless it is its own QP's and that has failed too.
    pub(super) fn is_busy(&self, opposite: &Self) -> bool {
        if self.delivery == Delivery::Unruly {
            return !self.is_given_up && self.awaits_signal();
        }
        let owed = |&id: &u64| match self.delivery {
            Delivery::Reliable => {
                let entry = self.entry(id);
                let must_fail = self.inbox.is_none() || entry.message.fails_receive();
                entry.sent == Some(Status::Success) || must_fail && self.peer_has_failed(opposite)
            }
            delivery => delivery == Delivery::Lossless,
        };
        self.load.messages > 0 || self.awaited_event.is_some() || self.receives.front().is_some_and(owed)
    }

    pub(super) fn complete_send(
        &mut self,
        completion: &WorkCompletion,
        opposite: &Self,
        hosts: &Hosts,
        pattern: &Pattern,
        words: &mut [Word],
    ) -> Result<(), String> {
        for id in self.next_send..=completion.id {
            let (Entry { message, posted, .. }, is_named) = (self.entry(id), id == completion.id);
            let status = if is_named { completion.status } else { Status::Success };
            let allowed: &[Status] = match message.doom {
                _ if self.send_failure.is_some() => &[Status::WrFlushErr],
                Some(doom) => &[doom.status],
                _ if self.is_closing => &[Status::Success, Status::WrFlushErr],
                // The opposite stream's error takes one QP down, and the other may then wait in vain.
                _ if opposite.takes_qp_down() => &[Status::Success, Status::WrFlushErr, Status::RetryExcErr],
                _ => &[Status::Success],
            };
            let judge = || {
                if !is_named && (message.signalled || !allowed.contains(&status)) {
                    return Err("its own completion never came".to_owned());
                }
                if is_named {
                    message.check_sent(completion, allowed)?;
                    if status == Status::Success && !message.signalled {
                        return Err("it was not signalled".to_owned());
                    }
                }
                let is_local = message.opcode == WorkOpcode::LocalInvalidate && status == Status::Success;
                if let Some(key) = message.invalidates.filter(|&key| is_local && hosts[self.side].key_is_valid(key)) {
                    return Err(format!("key {key:#010x} is still valid"));
                }
                let unseen = id >= self.next_unseen || message.fetches();
                let has_arrived = status == Status::Success && self.delivery == Delivery::Reliable;
                if has_arrived && unseen { self.check_arrived(id, hosts, pattern) } else { Ok(()) }
            };
            let event = if is_named { "completes" } else { "is passed by a later completion" };
            judge().map_err(|cause| self.blame(id, event, cause))?;
            if let Some((atomic, result)) = message.atomic.zip(message.target) {
                let word = &mut words[atomic.word];
                match status {
                    Status::Success => word.complete(atomic, self.qpn, *posted, result.read_word(hosts[self.side]))?,
                    _ => word.fail(*posted, !self.is_refused(id) || message.doom.is_some_and(|doom| doom.is_late))?,
                }
            }
            self.load.bytes -= u64::from(message.length);
            self.load.messages -= 1;
            self.entry_mut(id).sent = Some(status);
            self.send_failure = self.send_failure.or((status != Status::Success).then_some(status));
        }
        self.next_send = completion.id + 1;
        Ok(())
    }

    /// Wipes the buffers of finished messages, so that a late second write shows.
    pub(super) fn retire(&mut self, hosts: &mut Hosts, pattern: &Pattern) -> Result<(), String> {
        let is_reliable = self.delivery == Delivery::Reliable;
        while let Some(entry) = self.entries.front()
            && entry.sent == Some(Status::Success)
            && self.receives.front() != Some(&self.first_id)
            && (is_reliable || self.first_id < self.next_unseen)
            && !(entry.message.is_read_back && self.next_send < self.first_id + 2)
        {
            let id = self.first_id;
            if let Some(status) = entry.received.filter(|&status| is_reliable && status != Status::Success) {
                return Err(self.blame(id, "succeeded", format!("its receive ended with {status}")));
            }
            self.check_arrived(id, hosts, pattern).map_err(|cause| self.blame(id, "had arrived", cause))?;
            entry.message.target.inspect(|target| target.wipe(hosts[target.side]));
            self.entries.pop_front();
            self.first_id += 1;
        }
        Ok(())
    }

    /// Checks and wipes the buffers still held: after a failure, or since no completion vouches for them.
    pub(super) fn finish(&self, hosts: &mut Hosts, pattern: &Pattern) -> Result<(), String> {
        for (id, Entry { message, .. }) in (self.first_id..).zip(&self.entries) {
            let Some(target) = message.target else { continue };
            if self.delivery != Delivery::Reliable {
                self.check_arrived(id, hosts, pattern).map_err(|cause| self.blame(id, "was sent", cause))?;
            } else {
                let checked = match message.atomic {
                    _ if self.never_ran(id) => target.check(hosts[target.side], Contents::Untouched),
                    None => message.check_target(hosts, pattern, Contents::PartOf),
                    Some(_) => Ok(()),
                };
                checked.map_err(|cause| self.blame(id, "failed", cause))?;
            }
            target.wipe(hosts[target.side]);
        }
        Ok(())
    }

    /// Checks the target of a message that the peer is done with.
    fn check_arrived(&self, id: u64, hosts: &Hosts, pattern: &Pattern) -> Result<(), String> {
        let Entry { message, received, .. } = self.entry(id);
        let Some(target) = message.target else { return Ok(()) };
        let is_reliable = self.delivery == Delivery::Reliable;
        let may_be_partial = self.is_refused(id) || (self.delivery == Delivery::Lossy && received.is_none());
        match () {
            // Its word judges an atomic's result.
            () if message.atomic.is_some() => {}
            () if !is_reliable && self.never_ran(id) => target.check(hosts[target.side], Contents::Untouched)?,
            () if !is_reliable && may_be_partial => message.check_target(hosts, pattern, Contents::PartOf)?,
            () => message.check_target(hosts, pattern, Contents::Exactly)?,
        }
        target.check_guards(hosts[target.side])
    }

    pub(super) fn awaited(&self) -> String {
        if let Some(event) = self.awaited_event {
            return format!("{event} of {}", self.qp_name());
        }
        match self.receives.front() {
            Some(&id) if self.load.messages == 0 => format!("the receive completion of {}", self.name(id)),
            _ => format!("the completion of {}", self.name(self.next_send)),
        }
    }

    pub(super) fn blame(&self, id: u64, event: &str, cause: String) -> String {
        format!("{} {event}, but {cause}", self.name(id))
    }

    fn name(&self, id: u64) -> String {
        let Message { opcode, length, target, .. } = self.entry(id).message;
        let place = target.map_or(String::new(), |target| format!(" to {:#x}", target.va));
        format!("message {id} of {} ({opcode}, {length} bytes{place})", self.qp_name())
    }

    fn entry(&self, id: u64) -> &Entry {
        &self.entries[(id - self.first_id) as usize]
    }

    fn entry_mut(&mut self, id: u64) -> &mut Entry {
        &mut self.entries[(id - self.first_id) as usize]
    }
}
