//! What is left to judge of a stream whose messages may end in any way.

use super::{Delivery, Stream};
use roce_layout::Status;
use roce_nic::driver::WorkCompletion;

impl Stream {
    pub fn is_unruly(&self) -> bool {
        self.delivery == Delivery::Unruly
    }

    /// Each work request still completes in order, and is reported if it asked for that or failed.
    pub(in crate::scoreboard) fn complete_unruly_send(&mut self, completion: &WorkCompletion) -> Result<(), String> {
        for id in self.first_id..=completion.id {
            let (message, is_named) = (&self.entry(id).message, id == completion.id);
            if message.signalled && !is_named {
                return Err(self.blame(id, "is passed by a later completion", "its own completion never came".into()));
            }
            if !message.signalled && is_named && completion.status == Status::Success {
                return Err(self.blame(id, "completes", "it was not signalled".into()));
            }
            self.load.bytes -= u64::from(message.length);
            self.load.messages -= 1;
        }
        self.entries.drain(..=(completion.id - self.first_id) as usize);
        (self.first_id, self.next_send) = (completion.id + 1, completion.id + 1);
        Ok(())
    }
}
