//! The completions of the receives that a stream's messages consume.

use super::{Delivery, Stream};
use crate::scoreboard::message::check_flushed;
use crate::scoreboard::{Hosts, Inbox, Pattern};
use roce_layout::Status;
use roce_nic::driver::WorkCompletion;

impl Stream {
    pub(in crate::scoreboard) fn complete_receive(
        &mut self,
        completion: &WorkCompletion,
        opposite: &Self,
        inbox: Option<&Inbox>,
        hosts: &Hosts,
        pattern: &Pattern,
    ) -> Result<(), String> {
        let stray = |cause: &str| format!("a receive of {} completes, but {cause}", opposite.qp_name());
        let (succeeded, is_reliable) = (completion.status == Status::Success, self.delivery == Delivery::Reliable);
        if !is_reliable && completion.status == Status::WrFlushErr {
            if !self.receive_failed && !opposite.takes_qp_down() {
                return Err(stray("it is flushed though the QP has no cause to fail"));
            }
            self.receive_failed = true;
            return check_flushed(completion).map_err(|cause| stray(&cause));
        }

        // Of messages that look alike, taking the first leaves the most for later completions.
        let judge = |&id: &u64| self.check_received(id, completion, opposite, inbox, hosts, pattern);
        let verdict = judge(self.receives.front().ok_or_else(|| stray("no message is on its way"))?);
        let lost = match verdict {
            Ok(()) => 0,
            Err(cause) if self.delivery != Delivery::Lossy => return Err(cause),
            Err(cause) => {
                let found = self.receives.iter().position(|id| judge(id).is_ok());
                found.ok_or_else(|| stray(&format!("it holds none of the messages on their way; if {cause}")))?
            }
        };
        let id = self.receives.drain(..=lost).next_back().expect("the range is not empty");
        let entry = self.entry_mut(id);
        entry.received = Some(completion.status);
        let is_fatal = entry.message.doom.is_none_or(|doom| doom.is_fatal);
        self.receive_failed |= !succeeded && is_fatal;
        if succeeded {
            // A receive's completion also vouches for the WRITEs before it.
            for earlier in self.next_unseen.max(self.first_id)..=id {
                if !self.entry(earlier).message.fetches() {
                    let event = if earlier == id { "is received" } else { "is passed by a later receive" };
                    self.check_arrived(earlier, hosts, pattern).map_err(|cause| self.blame(earlier, event, cause))?;
                }
            }
            self.next_unseen = id + 1;
        }
        Ok(())
    }

    /// Whether `completion` is that of message `id`.
    fn check_received(
        &self,
        id: u64,
        completion: &WorkCompletion,
        opposite: &Self,
        inbox: Option<&Inbox>,
        hosts: &Hosts,
        pattern: &Pattern,
    ) -> Result<(), String> {
        if inbox.is_none() && completion.id != id {
            return Err(self.blame(id, "is passed", "a later receive completed before its own".into()));
        }
        let message = &self.entry(id).message;
        let allowed: &[Status] = match message.doom {
            _ if self.receive_failed => &[Status::WrFlushErr],
            Some(doom) => &[doom.receive_status],
            _ if self.is_refused(id) => &[Status::WrFlushErr],
            _ if opposite.takes_qp_down() || self.is_closing || self.may_overrun(id) => {
                &[Status::Success, Status::WrFlushErr]
            }
            _ => &[Status::Success],
        };
        let judge = || {
            message.check_received(completion, allowed, self.source_qp)?;
            if completion.status != Status::Success {
                return Ok(());
            }
            if let Some(key) = message.invalidates.filter(|&key| hosts[opposite.side].key_is_valid(key)) {
                return Err(format!("key {key:#010x} is still valid"));
            }
            inbox.map_or(Ok(()), |inbox| inbox.check(completion.id, message, hosts, pattern))
        };
        judge().map_err(|cause| self.blame(id, "is received", cause))
    }
}
