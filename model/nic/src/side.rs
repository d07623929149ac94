//! The side stream: frames that are not RoCE, in both directions.

use crate::Counters;
use roce_layout::PortEvent;
use roce_wire::MIN_FRAME_BYTES;
use std::collections::VecDeque;

/// The longest frame that passes, without its FCS.
pub const MAX_FRAME_BYTES: usize = 9216;

/// A frame as it goes on the wire, unless it is too long to.
pub fn padded(mut frame: Vec<u8>) -> Option<Vec<u8>> {
    frame.resize(frame.len().max(MIN_FRAME_BYTES), 0);
    (frame.len() <= MAX_FRAME_BYTES).then_some(frame)
}

/// The link partner's side stream. Its queues never fill.
#[derive(Default)]
pub struct SideStream {
    pub received: VecDeque<Vec<u8>>,
    pub to_send: VecDeque<Vec<u8>>,
    had_turn: bool,
}

impl SideStream {
    pub(crate) fn receive(&mut self, frame: &[u8], counters: &mut Counters) {
        if frame.len() > MAX_FRAME_BYTES {
            counters.count_port(PortEvent::SideRxOversize);
        } else {
            self.received.push_back(frame.to_vec());
        }
    }

    /// The next frame for a free link, unless it is RoCE's turn.
    pub(crate) fn transmit(&mut self, roce_waits: bool, counters: &mut Counters) -> Option<Vec<u8>> {
        if std::mem::take(&mut self.had_turn) && roce_waits {
            return None;
        }
        let frame = padded(self.to_send.pop_front()?);
        self.had_turn = frame.is_some();
        counters.count_port(if self.had_turn { PortEvent::SideTxFrame } else { PortEvent::SideTxOversize });
        frame
    }
}
