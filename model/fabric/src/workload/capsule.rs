//! The capsules of NVMe over Fabrics. Their fields are little-endian.

pub(super) const COMMAND_BYTES: u64 = 64;
pub(super) const RESPONSE_BYTES: u64 = 16;
/// Where a response names its command.
pub(super) const RESPONSE_ID_OFFSET: u64 = 12;

/// The fields of a command capsule that the target needs.
pub(super) struct Command {
    pub id: u16,
    pub is_read: bool,
    pub length: u32,
    /// Of the initiator's buffer, which the response invalidates. None if the data is in the capsule.
    pub key: Option<u32>,
}

impl Command {
    const WRITE: u8 = 0x01;
    const READ: u8 = 0x02;
    const IN_CAPSULE: u8 = 0x01;
    const KEYED_INVALIDATE: u8 = 0x4f;

    pub fn pack(&self) -> [u8; COMMAND_BYTES as usize] {
        let mut bytes = [0; _];
        bytes[0] = if self.is_read { Self::READ } else { Self::WRITE };
        bytes[2..4].copy_from_slice(&self.id.to_le_bytes());
        bytes[32..36].copy_from_slice(&self.length.to_le_bytes());
        bytes[35..39].copy_from_slice(&self.key.unwrap_or(0).to_le_bytes());
        bytes[39] = if self.key.is_some() { Self::KEYED_INVALIDATE } else { Self::IN_CAPSULE };
        bytes
    }

    pub fn unpack(bytes: [u8; COMMAND_BYTES as usize]) -> Self {
        Self {
            id: u16::from_le_bytes([bytes[2], bytes[3]]),
            is_read: bytes[0] == Self::READ,
            length: u32::from_le_bytes([bytes[32], bytes[33], bytes[34], 0]),
            key: (bytes[39] == Self::KEYED_INVALIDATE)
                .then(|| u32::from_le_bytes([bytes[35], bytes[36], bytes[37], bytes[38]])),
        }
    }
}
