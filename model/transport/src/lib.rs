//! Requester and responder state machines, with no I/O, clock or randomness.
//!
//! A [`Qp`] advances by steps: a packet arrived, a work request is at hand, placement finished, a timer
//! is due. Whoever drives it chooses the order and supplies the time. A step that needs host memory
//! returns a [`Delivery`] to carry out, and learns the result from a later [`Notice`].

mod chores;
mod clock;
mod delivery;
mod messages;
mod pacing;
mod qp;
mod rate;
mod replies;
mod requester;
mod responder;
mod segment;
mod send_errors;
mod sender;
mod states;
pub mod syndrome;

pub use chores::Chore;
pub use clock::Clock;
pub use delivery::{Acknowledge, Action, Delivery, Notice, Receipt, Registration};
pub use qp::Qp;
pub use rate::{ALPHA_ONE, FULL_RATE, IDLE_PERIODS, rate_of};
pub use segment::{MAX_MESSAGE, Message, Segment, Trailer, WIRE_OVERHEAD, packet_count};

pub const ATOMIC_BYTES: u32 = 8;
/// The area at the start of a datagram's buffer.
pub const NETWORK_HEADER_BYTES: u32 = 40;
