//! What the responder sends: READ responses, then the ACK or NAK that follows them.

use crate::sender::{fetch_shift, next_batch};
use crate::syndrome::{self, Syndrome};
use crate::{Acknowledge, Message, Qp, Segment};
use roce_layout::{Event, ReplyKind, SavedRead};

impl Qp {
    fn pending_syndrome(&self) -> Option<Syndrome> {
        self.responder.ack_pending.then(|| self.responder.ack_syndrome.into())
    }

    fn owes_fatal_nak(&self) -> bool {
        matches!(self.pending_syndrome(), Some(Syndrome::Fatal(_)))
    }

    /// A newer ACK or NAK covers the one that it replaces.
    pub(crate) fn owe(&mut self, ack: Acknowledge) {
        if !self.owes_fatal_nak() {
            let responder = &mut self.responder;
            responder.ack_pending = true;
            (responder.ack_syndrome, responder.ack_psn, responder.ack_msn) = (ack.syndrome, ack.psn, ack.msn);
        }
    }

    pub(crate) fn owe_again(&mut self, ack: Acknowledge) {
        if matches!(self.pending_syndrome(), None | Some(Syndrome::Ack)) {
            self.owe(ack);
        }
    }

    /// A READ's response acknowledges all that came before it.
    pub(crate) fn forget_ack(&mut self) {
        self.responder.ack_pending = self.owes_fatal_nak();
    }

    /// Saved READs from `index` on that may be answered. Abandoning replies can put `index` past them.
    fn ready_from(&self, index: u16) -> u16 {
        self.responder.reply_ready.wrapping_sub(index).cast_signed().max(0).cast_unsigned()
    }

    /// An ACK never overtakes an earlier READ's response. After an error a duplicate may never become ready.
    pub fn ack_is_due(&self) -> bool {
        let replays = self.is_ready() && self.responder.duplicates > 0;
        self.responder.ack_pending && !replays && self.ready_from(self.responder.reply_head) == 0
    }

    pub fn take_ack(&mut self) -> Option<Segment> {
        self.ack_is_due().then(|| {
            let responder = &mut self.responder;
            responder.ack_pending = false;
            let message = Message::Acknowledge { syndrome: responder.ack_syndrome, msn: responder.ack_msn };
            Segment::bare(message, responder.ack_psn)
        })
    }

    pub(crate) fn abandon_replies(&mut self) {
        let responder = &mut self.responder;
        (responder.reply_head, responder.reply_fetch) = (responder.reply_tail, responder.reply_tail);
        (responder.reply_sent, responder.duplicates) = (0, 0);
    }

    /// How many saved READs to fetch next, from `reply_fetch` on.
    pub fn replies_to_fetch(&self) -> u16 {
        let responder = &self.responder;
        let in_flight = responder.reply_fetch.wrapping_sub(responder.reply_head);
        let waiting = if self.shared.paced { 0 } else { self.ready_from(responder.reply_fetch) };
        next_batch(waiting, in_flight, responder.fetch_shift)
    }

    /// Answers the next part of a saved READ. `allowed` is the verdict on its key; `may_send` is the port's.
    pub fn reply(&mut self, index: u16, read: &SavedRead, allowed: bool, may_send: bool) -> Option<Segment> {
        if index != self.responder.reply_head {
            return None;
        }
        if !may_send || self.shared.paced {
            self.responder.reply_fetch = index;
            return None;
        }
        let sent = self.responder.reply_sent;
        let psn = read.psn.advance(sent);
        if !allowed {
            let is_duplicate = self.responder.duplicates > 0;
            self.abandon_replies();
            // The key of a READ that was answered may have been invalidated since, in good faith.
            if is_duplicate {
                return None;
            }
            self.raise(Event::QpAccessErr);
            self.owe(Acknowledge { syndrome: syndrome::REMOTE_ACCESS, psn, msn: read.msn });
            self.enter_error();
            return None;
        }

        let message = match read.kind {
            ReplyKind::Read => Message::ReadResponse { msn: read.msn },
            ReplyKind::Atomic | ReplyKind::Void => Message::AtomicResponse { msn: read.msn, original: read.va },
        };
        let segment = self.cut(message, psn, read.length, sent);
        let responder = &mut self.responder;
        responder.fetch_shift = fetch_shift(read.length);
        if segment.ends_message {
            responder.reply_head = index.wrapping_add(1);
            responder.reply_sent = 0;
            responder.duplicates = responder.duplicates.saturating_sub(1);
        } else {
            responder.reply_sent += segment.packets(&self.config);
        }
        if !segment.ends_message || responder.reply_fetch == index {
            responder.reply_fetch = responder.reply_head;
        }
        (read.kind != ReplyKind::Void).then_some(segment)
    }
}
