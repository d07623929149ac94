//! The asynchronous events of the QP that sends a stream, and that QP's end.

use super::{Delivery, Stream};
use crate::scenario::SIDE_NAMES;
use crate::scoreboard::{Hosts, Pattern};
use roce_layout::{Event, Status};

impl Stream {
    /// What the peer must raise when it refuses a message that holds no receive, and that message's status.
    fn bare_refusal(&self) -> Option<(Event, Status)> {
        self.doom.and_then(|(_, doom)| Some((doom.event?, doom.status)))
    }

    /// `opposite` is what this QP receives, and `uses_srq` says whether a shared queue takes it.
    pub(in crate::scoreboard) fn judge_event(
        &mut self,
        event: Event,
        opposite: &Self,
        uses_srq: bool,
    ) -> Result<(), String> {
        let is_first = |seen: &mut bool| !std::mem::replace(seen, true);
        let has_cause = match event {
            _ if self.delivery == Delivery::Unruly => true,
            _ if opposite.bare_refusal().is_some_and(|(due, _)| due == event) => is_first(&mut self.has_refused),
            Event::LastWqeReached => {
                uses_srq && (self.takes_qp_down() || opposite.takes_qp_down()) && is_first(&mut self.left_srq)
            }
            Event::CommEst => std::mem::take(&mut self.may_establish),
            _ => self.awaited_event.take_if(|awaited| *awaited == event).is_some(),
        };
        if has_cause { Ok(()) } else { Err(format!("{} raises {event} without cause", self.qp_name())) }
    }

    /// Fails if the QP's failure lacks its event.
    pub(in crate::scoreboard) fn check_events(&self, opposite: &Self, uses_srq: bool) -> Result<(), String> {
        let refusal = opposite.bare_refusal().filter(|&(_, status)| opposite.send_failure == Some(status));
        let missing = if let Some((event, _)) = refusal.filter(|_| !self.has_refused) {
            event
        } else if uses_srq && opposite.peer_has_failed(self) && !self.left_srq {
            Event::LastWqeReached
        } else {
            return Ok(());
        };
        Err(format!("{} has failed, but never raised {missing}", self.qp_name()))
    }

    /// Starts afresh, once both QPs are in RESET. Only work that asked for no completion may lack one.
    pub(in crate::scoreboard) fn restart(&mut self, hosts: &mut Hosts, pattern: &Pattern) -> Result<(), String> {
        let unflushed = self.awaits_signal().then_some(self.next_send).or(self.receives.front().copied());
        if let Some(id) = unflushed {
            return Err(self.blame(id, "has lost its QP", "it or its receive was not flushed".into()));
        }
        self.finish(hosts, pattern)?;
        *self = Self { may_establish: true, ..Self::new(self.side, self.qpn, self.delivery, self.inbox) };
        Ok(())
    }

    pub fn qp_name(&self) -> String {
        format!("{}'s QP {:#08x}", SIDE_NAMES[self.side], self.qpn)
    }
}
