//! What a link needs of whatever is at its ends.

use crate::SentFrame;
use crate::node::Node;

/// The methods mean what those of `Node` do.
pub(crate) trait Station {
    fn inject(&mut self, frame: Vec<u8>, mac_error: bool);
    fn take_sent(&mut self) -> Option<SentFrame>;
    fn sending_since(&self) -> Option<u64>;
    fn occupy_wire(&mut self, bytes: usize);
}

macro_rules! forward {
    ($holder:ty) => {
        impl Station for $holder {
            fn inject(&mut self, frame: Vec<u8>, mac_error: bool) {
                (**self).inject(frame, mac_error)
            }

            fn take_sent(&mut self) -> Option<SentFrame> {
                (**self).take_sent()
            }

            fn sending_since(&self) -> Option<u64> {
                (**self).sending_since()
            }

            fn occupy_wire(&mut self, bytes: usize) {
                (**self).occupy_wire(bytes)
            }
        }
    };
}

forward!(Box<dyn Node>);
forward!(&mut dyn Station);
