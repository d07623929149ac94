use std::ops::RangeInclusive;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DriverError {
    #[error("{what} is {value}, but must be {} to {}", limits.start(), limits.end())]
    OutOfRange { what: &'static str, value: u64, limits: RangeInclusive<u64> },
    #[error("{what} is {value}, but must be a power of two")]
    NotPowerOfTwo { what: &'static str, value: u64 },
    #[error("no room for another {0}")]
    Exhausted(&'static str),
    #[error("QP {qpn:#08x} needs the slot of the QP table that QP {holder:#08x} holds")]
    QpSlotTaken { qpn: u32, holder: u32 },
    #[error("key {0:#010x} needs a slot of the region table that another region holds")]
    KeySlotTaken(u32),
    #[error("there is no QP {0:#08x}")]
    NoSuchQp(u32),
    #[error("there is no completion queue {0}")]
    NoSuchCq(u16),
    #[error("there is no shared receive queue {0}")]
    NoSuchSrq(u8),
    #[error("QP {0:#08x} takes its receives from a shared queue")]
    UsesSrq(u32),
    #[error("shared receive queue {srq} has room for {room} receives, not {posted}")]
    SrqFull { srq: u8, room: usize, posted: usize },
    #[error("a work request of {bytes} bytes does not fit a slot of {slot_bytes}; create its queue with more room")]
    SlotTooSmall { bytes: usize, slot_bytes: usize },
    #[error("QP {0:#08x} has not reached RTS, so it takes no sends")]
    NotSending(u32),
    #[error("key {0:#010x} names no region in the state that this needs")]
    NoSuchRegion(u32),
    #[error("{0:#034x} is not the GID of a multicast group")]
    NotAGroup(u128),
    #[error("QP {0:#08x} is not UD, so it cannot join a group")]
    NotDatagram(u32),
    #[error("QP {qpn:#08x} is not attached to the group {group:#034x}")]
    NotAttached { qpn: u32, group: u128 },
    #[error("entry {0} of the GID table is not valid")]
    NoSuchGid(u8),
    #[error("the {queue} queue of QP {qpn:#08x} has room for {room} work requests, not {posted}")]
    QueueFull { qpn: u32, queue: &'static str, room: usize, posted: usize },
    #[error("{length} bytes at {va:#x} do not lie inside region {key:#010x}")]
    OutsideRegion { key: u32, va: u64, length: usize },
    #[error("a region of {length} bytes at {va:#x} runs past the last address")]
    RegionWraps { va: u64, length: u64 },
    #[error("completion queue {cq} holds a completion for QP {qpn:#08x}, index {index}, {cause}")]
    BadCompletion { cq: u16, qpn: u32, index: u16, cause: &'static str },
}

pub(super) fn within(
    what: &'static str,
    value: impl Into<u64>,
    limits: RangeInclusive<u64>,
) -> Result<(), DriverError> {
    let value = value.into();
    if limits.contains(&value) { Ok(()) } else { Err(DriverError::OutOfRange { what, value, limits }) }
}

/// The exponent of a power of two within `limits`.
pub(super) fn log2(what: &'static str, value: u32, limits: RangeInclusive<u64>) -> Result<u8, DriverError> {
    within(what, value, limits)?;
    if value.is_power_of_two() {
        Ok(value.ilog2() as u8)
    } else {
        Err(DriverError::NotPowerOfTwo { what, value: value.into() })
    }
}
