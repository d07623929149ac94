//! Requester and responder state machines, with no I/O, clock or randomness.
