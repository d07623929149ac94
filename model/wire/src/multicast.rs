//! The addresses of multicast groups.

/// The destination QP of every datagram to a group.
pub const MULTICAST_QPN: u32 = 0xff_ffff;

/// The MAC address that frames to this GID carry, if it is a group's.
pub fn multicast_mac(gid: u128) -> Option<u64> {
    if gid >> 28 == crate::ipv4(0xe000_0000) >> 28 {
        Some(0x0100_5e00_0000 | gid as u64 & 0x7f_ffff)
    } else {
        (gid >> 120 == 0xff).then_some(0x3333_0000_0000 | u64::from(gid as u32))
    }
}
