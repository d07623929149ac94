//! The messages of one send queue, and the receives that they consume.

use super::{Buffer, Contents, Hosts, Load};
use crate::scenario::SIDE_NAMES;
use roce_layout::{CompletionKind, Status, WorkOpcode};
use roce_nic::driver::WorkCompletion;
use std::collections::VecDeque;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Message {
    pub opcode: WorkOpcode,
    /// Where its bytes must end up.
    pub target: Buffer,
    /// Where in the pattern they start.
    pub data: usize,
    pub signalled: bool,
    pub immediate: Option<u32>,
    pub has_receive: bool,
    /// The next message reads the target, which must stay until then.
    pub is_read_back: bool,
    pub doom: Option<Doom>,
}

/// How a message is meant to fail.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Doom {
    pub status: Status,
    pub receive_status: Status,
    /// Some of its bytes may arrive first.
    pub partly_placed: bool,
}

struct Entry {
    message: Message,
    sent: Option<Status>,
    received: Option<Status>,
}

impl Entry {
    fn data<'a>(&self, pattern: &'a [u8]) -> &'a [u8] {
        &pattern[self.message.data..][..self.message.target.length as usize]
    }

    fn awaits_receive(&self) -> bool {
        self.message.has_receive && self.received.is_none()
    }
}

pub(crate) struct Stream {
    side: usize,
    pub qpn: u32,
    /// Messages that hold their buffer. One that has failed holds it to the end, as its packets may yet arrive.
    entries: VecDeque<Entry>,
    first_id: u64,
    /// The oldest message whose work request has not completed.
    next_send: u64,
    /// The messages whose receives have not completed.
    receives: VecDeque<u64>,
    /// The bytes of every SEND and WRITE before this one have been seen in place.
    next_unseen: u64,
    doom: Option<(u64, Doom)>,
    send_failure: Option<Status>,
    receive_failed: bool,
    pub(super) load: Load,
}

impl Stream {
    pub(super) fn new(side: usize, qpn: u32) -> Self {
        Self {
            side,
            qpn,
            entries: VecDeque::new(),
            first_id: 0,
            next_send: 0,
            receives: VecDeque::new(),
            next_unseen: 0,
            doom: None,
            send_failure: None,
            receive_failed: false,
            load: Load::default(),
        }
    }

    pub fn buffers_held(&self) -> u64 {
        self.entries.len() as u64
    }

    /// Whether a completion of the send queue must come even if nothing more is posted.
    pub fn awaits_signal(&self) -> bool {
        self.entries.iter().rev().take_while(|entry| entry.sent.is_none()).any(|entry| entry.message.signalled)
    }

    pub fn has_failed(&self) -> bool {
        self.send_failure.is_some() || self.receive_failed
    }

    pub(super) fn post(&mut self, message: Message) -> u64 {
        let id = self.first_id + self.buffers_held();
        self.entries.push_back(Entry { message, sent: None, received: None });
        self.receives.extend(message.has_receive.then_some(id));
        self.doom = self.doom.or(message.doom.map(|doom| (id, doom)));
        self.load.messages += 1;
        self.load.bytes += u64::from(message.target.length);
        id
    }

    /// A receive whose message failed stays posted for good, unless its own QP has failed too.
    pub(super) fn is_busy(&self, opposite: &Self) -> bool {
        let refused = matches!(self.send_failure, Some(Status::RemInvReqErr | Status::RemAccessErr | Status::RemOpErr));
        let must_flush = refused || self.receive_failed || opposite.send_failure.is_some();
        let owed = |&id: &u64| must_flush || self.entry(id).sent == Some(Status::Success);
        self.load.messages > 0 || self.receives.front().is_some_and(owed)
    }

    pub(super) fn complete_send(
        &mut self,
        completion: &WorkCompletion,
        opposite: &Self,
        hosts: &Hosts,
        pattern: &[u8],
    ) -> Result<(), String> {
        for id in self.next_send..=completion.id {
            let (message, is_named) = (self.entry(id).message, id == completion.id);
            let status = if is_named { completion.status } else { Status::Success };
            let allowed: &[Status] = match self.doom {
                _ if self.send_failure.is_some() => &[Status::WrFlushErr],
                Some((doomed, doom)) if doomed == id => &[doom.status],
                // The opposite stream's error takes one QP down, and the other may then wait in vain.
                _ if opposite.doom.is_some() => &[Status::Success, Status::WrFlushErr, Status::RetryExcErr],
                _ => &[Status::Success],
            };
            let judge = || {
                if !is_named && (message.signalled || !allowed.contains(&status)) {
                    return Err("its own completion never came".to_owned());
                }
                if is_named {
                    expect_completion(completion, allowed, CompletionKind::SendQueue, message.target.length, None)?;
                    if status == Status::Success && !message.signalled {
                        return Err("it was not signalled".to_owned());
                    }
                }
                let unseen = id >= self.next_unseen || message.opcode == WorkOpcode::Read;
                if status == Status::Success && unseen { self.check_arrived(id, hosts, pattern) } else { Ok(()) }
            };
            let event = if is_named { "completes" } else { "is passed by a later completion" };
            judge().map_err(|cause| self.blame(id, event, cause))?;
            self.entry_mut(id).sent = Some(status);
            self.send_failure = self.send_failure.or((status != Status::Success).then_some(status));
            self.load.messages -= 1;
            self.load.bytes -= u64::from(message.target.length);
        }
        self.next_send = completion.id + 1;
        Ok(())
    }

    pub(super) fn complete_receive(
        &mut self,
        completion: &WorkCompletion,
        opposite: &Self,
        hosts: &Hosts,
        pattern: &[u8],
    ) -> Result<(), String> {
        let id = self.receives.pop_front().expect("the driver found the receive outstanding");
        let message = self.entry(id).message;
        let allowed: &[Status] = match self.doom {
            _ if self.receive_failed => &[Status::WrFlushErr],
            Some((doomed, doom)) if doomed == id => &[doom.receive_status],
            Some((doomed, _)) if doomed < id => &[Status::WrFlushErr],
            _ if opposite.doom.is_some() => &[Status::Success, Status::WrFlushErr],
            _ => &[Status::Success],
        };
        if completion.id != id {
            return Err(self.blame(id, "is passed", "a later receive completed before its own".into()));
        }
        let succeeded = completion.status == Status::Success;
        let took_write = succeeded && message.opcode == WorkOpcode::WriteImmediate;
        let kind = if took_write { CompletionKind::ReceiveWrite } else { CompletionKind::Receive };
        expect_completion(completion, allowed, kind, message.target.length, message.immediate)
            .map_err(|cause| self.blame(id, "is received", cause))?;
        if succeeded {
            // A receive's completion also vouches for the WRITEs before it.
            for earlier in self.next_unseen.max(self.first_id)..=id {
                if self.entry(earlier).message.opcode != WorkOpcode::Read {
                    let event = if earlier == id { "is received" } else { "is passed by a later receive" };
                    self.check_arrived(earlier, hosts, pattern).map_err(|cause| self.blame(earlier, event, cause))?;
                }
            }
            self.next_unseen = id + 1;
        }
        self.receive_failed |= !succeeded;
        self.entry_mut(id).received = Some(completion.status);
        Ok(())
    }

    /// Wipes the buffers of finished messages, so that a late second write shows.
    pub(super) fn retire(&mut self, hosts: &mut Hosts, pattern: &[u8]) -> Result<(), String> {
        while let Some(entry) = self.entries.front()
            && entry.sent == Some(Status::Success)
            && !entry.awaits_receive()
            && !(entry.message.is_read_back && self.next_send < self.first_id + 2)
        {
            let (id, target) = (self.first_id, entry.message.target);
            if let Some(status) = entry.received.filter(|&status| status != Status::Success) {
                return Err(self.blame(id, "succeeded", format!("its receive ended with {status}")));
            }
            self.check_arrived(id, hosts, pattern).map_err(|cause| self.blame(id, "had arrived", cause))?;
            target.wipe(hosts[target.side]);
            self.entries.pop_front();
            self.first_id += 1;
        }
        Ok(())
    }

    /// Checks and wipes the buffers that a failure left held.
    pub(super) fn clear_failed(&self, hosts: &mut Hosts, pattern: &[u8]) -> Result<(), String> {
        for (id, entry) in (self.first_id..).zip(&self.entries) {
            let never_executed = self.doom.is_some_and(|(doomed, doom)| id >= doomed + u64::from(doom.partly_placed));
            let contents = if never_executed { Contents::Untouched } else { Contents::PartOf(entry.data(pattern)) };
            let target = entry.message.target;
            target.check(hosts[target.side], contents).map_err(|cause| self.blame(id, "failed", cause))?;
            target.wipe(hosts[target.side]);
        }
        Ok(())
    }

    fn check_arrived(&self, id: u64, hosts: &Hosts, pattern: &[u8]) -> Result<(), String> {
        let entry = self.entry(id);
        let (target, driver) = (entry.message.target, &*hosts[entry.message.target.side]);
        target.check(driver, Contents::Exactly(entry.data(pattern)))?;
        let overrun = |cause| format!("next to its buffer, {cause}");
        target.guards().iter().try_for_each(|guard| guard.check(driver, Contents::Untouched).map_err(overrun))
    }

    pub(super) fn awaited(&self) -> String {
        match self.receives.front() {
            Some(&id) if self.load.messages == 0 => format!("the receive completion of {}", self.name(id)),
            _ => format!("the completion of {}", self.name(self.next_send)),
        }
    }

    pub(super) fn blame(&self, id: u64, event: &str, cause: String) -> String {
        format!("{} {event}, but {cause}", self.name(id))
    }

    fn name(&self, id: u64) -> String {
        let (Message { opcode, target, .. }, side) = (self.entry(id).message, SIDE_NAMES[self.side]);
        format!("message {id} of {side}'s QP {:#08x} ({opcode}, {} bytes to {:#x})", self.qpn, target.length, target.va)
    }

    fn entry(&self, id: u64) -> &Entry {
        &self.entries[(id - self.first_id) as usize]
    }

    fn entry_mut(&mut self, id: u64) -> &mut Entry {
        &mut self.entries[(id - self.first_id) as usize]
    }
}

/// `length` and `immediate` are those of a success.
fn expect_completion(
    actual: &WorkCompletion,
    statuses: &[Status],
    kind: CompletionKind,
    length: u32,
    immediate: Option<u32>,
) -> Result<(), String> {
    fn same<T: PartialEq + std::fmt::Debug>(field: &str, expected: T, actual: T) -> Result<(), String> {
        if expected == actual { Ok(()) } else { Err(format!("its {field} is {actual:?}, not {expected:?}")) }
    }
    if !statuses.contains(&actual.status) {
        let names: Vec<_> = statuses.iter().map(|status| status.name()).collect();
        return Err(format!("its status is {}, not {}", actual.status, names.join(" or ")));
    }
    let (length, immediate) = if actual.status == Status::Success { (length, immediate) } else { (0, None) };
    same("kind", kind.name(), actual.kind.name())?;
    same("length", length, actual.length)?;
    same("immediate", immediate, actual.immediate)
}
