//! The invariant CRC.

use crate::Encapsulation;
use crate::headers::BTH_BYTES;

pub(crate) const ICRC_BYTES: usize = 4;

/// The ICRC of `packet`, which runs from the IP header or GRH through the pad and holds a whole BTH.
/// Its least significant byte goes on the wire first.
pub(crate) fn icrc(encapsulation: Encapsulation, packet: &[u8]) -> u32 {
    // Eight bytes of ones stand in for InfiniBand's local route header.
    const LRH_BYTES: usize = 8;
    let bth = encapsulation.bytes_before_bth();
    let (headers, rest) = packet.split_at(bth + BTH_BYTES);
    let mut buffer = [0xff; LRH_BYTES + Encapsulation::Ipv6.bytes_before_bth() + BTH_BYTES];
    let masked = &mut buffer[LRH_BYTES..][..headers.len()];
    masked.copy_from_slice(headers);

    // Routers and switches may change these fields, so they count as ones.
    if encapsulation == Encapsulation::Ipv4 {
        masked[1] = 0xff;
        masked[8] = 0xff;
        masked[10..12].fill(0xff);
    } else {
        masked[0] |= 0x0f;
        masked[1..4].fill(0xff);
        masked[7] = 0xff;
    }
    if encapsulation != Encapsulation::RoceV1 {
        masked[bth - 2..bth].fill(0xff);
    }
    masked[bth + 4] = 0xff;

    let mut digest = crc32fast::Hasher::new();
    digest.update(&buffer[..LRH_BYTES + headers.len()]);
    digest.update(rest);
    digest.finalize()
}
