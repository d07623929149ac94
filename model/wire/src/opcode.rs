//! BTH opcodes, and the headers that follow each.

pub const SEND_FIRST: u8 = 0x00;
pub const SEND_MIDDLE: u8 = 0x01;
pub const SEND_LAST: u8 = 0x02;
pub const SEND_LAST_IMMEDIATE: u8 = 0x03;
pub const SEND_ONLY: u8 = 0x04;
pub const SEND_ONLY_IMMEDIATE: u8 = 0x05;
pub const WRITE_FIRST: u8 = 0x06;
pub const WRITE_MIDDLE: u8 = 0x07;
pub const WRITE_LAST: u8 = 0x08;
pub const WRITE_LAST_IMMEDIATE: u8 = 0x09;
pub const WRITE_ONLY: u8 = 0x0a;
pub const WRITE_ONLY_IMMEDIATE: u8 = 0x0b;
pub const READ_REQUEST: u8 = 0x0c;
pub const READ_RESPONSE_FIRST: u8 = 0x0d;
pub const READ_RESPONSE_MIDDLE: u8 = 0x0e;
pub const READ_RESPONSE_LAST: u8 = 0x0f;
pub const READ_RESPONSE_ONLY: u8 = 0x10;
pub const ACKNOWLEDGE: u8 = 0x11;
pub const ATOMIC_ACKNOWLEDGE: u8 = 0x12;
pub const COMPARE_SWAP: u8 = 0x13;
pub const FETCH_ADD: u8 = 0x14;
pub const SEND_LAST_INVALIDATE: u8 = 0x16;
pub const SEND_ONLY_INVALIDATE: u8 = 0x17;
pub const CNP: u8 = 0x81;

/// The top three bits of an opcode, which name its service. The constants above are RC's.
pub const SERVICE: u8 = 0xe0;
pub const RC: u8 = 0x00;
pub const UC: u8 = 0x20;
pub const UD: u8 = 0x60;

/// A header between the BTH and the payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    Deth,
    Reth,
    AtomicEth,
    Aeth,
    AtomicAckEth,
    Immediate,
    Ieth,
    CnpReserved,
}

impl Extension {
    pub const fn bytes(self) -> usize {
        match self {
            Self::Aeth | Self::Immediate | Self::Ieth => 4,
            Self::Deth | Self::AtomicAckEth => 8,
            Self::Reth | Self::CnpReserved => 16,
            Self::AtomicEth => 28,
        }
    }
}

/// The RC opcode that does the same, if `opcode` is of a service that has such an operation.
const fn operation(opcode: u8) -> Option<u8> {
    match (opcode & SERVICE, opcode & !SERVICE) {
        (RC, operation @ (..=FETCH_ADD | SEND_LAST_INVALIDATE | SEND_ONLY_INVALIDATE))
        | (UC, operation @ ..=WRITE_ONLY_IMMEDIATE)
        | (UD, operation @ (SEND_ONLY | SEND_ONLY_IMMEDIATE)) => Some(operation),
        _ => None,
    }
}

/// The extension headers in wire order. An unknown opcode has none.
pub const fn extensions(opcode: u8) -> &'static [Extension] {
    use Extension::*;
    let datagram = opcode & SERVICE == UD;
    match operation(opcode) {
        Some(SEND_ONLY) if datagram => &[Deth],
        Some(SEND_ONLY_IMMEDIATE) if datagram => &[Deth, Immediate],
        Some(SEND_LAST_IMMEDIATE | SEND_ONLY_IMMEDIATE | WRITE_LAST_IMMEDIATE) => &[Immediate],
        Some(WRITE_FIRST | WRITE_ONLY | READ_REQUEST) => &[Reth],
        Some(WRITE_ONLY_IMMEDIATE) => &[Reth, Immediate],
        Some(READ_RESPONSE_FIRST | READ_RESPONSE_LAST | READ_RESPONSE_ONLY | ACKNOWLEDGE) => &[Aeth],
        Some(ATOMIC_ACKNOWLEDGE) => &[Aeth, AtomicAckEth],
        Some(COMPARE_SWAP | FETCH_ADD) => &[AtomicEth],
        Some(SEND_LAST_INVALIDATE | SEND_ONLY_INVALIDATE) => &[Ieth],
        None if opcode == CNP => &[CnpReserved],
        _ => &[],
    }
}

/// For each opcode, the size of its extension headers and a bit for each that it has.
static SUMMARIES: [(u8, u8); 256] = {
    let (mut table, mut opcode) = ([(0, 0); 256], 0);
    while opcode < table.len() {
        let mut rest = extensions(opcode as u8);
        while let [first, later @ ..] = rest {
            let (bytes, kinds) = table[opcode];
            (table[opcode], rest) = ((bytes + first.bytes() as u8, kinds | 1 << *first as u8), later);
        }
        opcode += 1;
    }
    table
};

/// The size of all extension headers together.
#[inline]
pub fn extension_bytes(opcode: u8) -> usize {
    SUMMARIES[usize::from(opcode)].0.into()
}

#[inline]
fn has(opcode: u8, extension: Extension) -> bool {
    SUMMARIES[usize::from(opcode)].1 >> extension as u8 & 1 == 1
}

pub fn has_reth(opcode: u8) -> bool {
    has(opcode, Extension::Reth)
}

pub fn has_aeth(opcode: u8) -> bool {
    has(opcode, Extension::Aeth)
}

pub fn has_immediate(opcode: u8) -> bool {
    has(opcode, Extension::Immediate)
}

/// Whether a payload may follow the headers. An unknown opcode may have one.
pub const fn allows_payload(opcode: u8) -> bool {
    !matches!(opcode, READ_REQUEST | ACKNOWLEDGE..=FETCH_ADD | CNP)
}

/// Whether RC, UC or UD has this opcode, or it is a CNP's.
pub const fn is_known(opcode: u8) -> bool {
    operation(opcode).is_some() || opcode == CNP
}

/// Whether it is anything but a Middle or a Last.
pub const fn starts_message(opcode: u8) -> bool {
    let is_last = matches!(
        operation(opcode),
        Some(
            SEND_LAST
                | SEND_LAST_IMMEDIATE
                | SEND_LAST_INVALIDATE
                | WRITE_LAST
                | WRITE_LAST_IMMEDIATE
                | READ_RESPONSE_LAST
        )
    );
    !is_last && !is_middle(opcode)
}

/// Whether it is anything but a First or a Middle.
pub const fn ends_message(opcode: u8) -> bool {
    !is_middle(opcode) && !matches!(operation(opcode), Some(SEND_FIRST | WRITE_FIRST | READ_RESPONSE_FIRST))
}

const fn is_middle(opcode: u8) -> bool {
    matches!(operation(opcode), Some(SEND_MIDDLE | WRITE_MIDDLE | READ_RESPONSE_MIDDLE))
}

pub const fn is_write(opcode: u8) -> bool {
    matches!(operation(opcode), Some(WRITE_FIRST..=WRITE_ONLY_IMMEDIATE))
}

pub const fn is_atomic(opcode: u8) -> bool {
    matches!(opcode, COMPARE_SWAP | FETCH_ADD)
}

/// Whether an RC responder sends this.
pub const fn is_response(opcode: u8) -> bool {
    matches!(opcode, READ_RESPONSE_FIRST..=ATOMIC_ACKNOWLEDGE)
}

/// The name of the constant, after `UC_` or `UD_` for those services, or `UNKNOWN`.
pub const fn name(opcode: u8) -> &'static str {
    macro_rules! names {
        ($($prefix:literal $service:ident: $($operation:ident)*;)*) => {
            $($(if opcode == $service + $operation {
                return concat!($prefix, stringify!($operation));
            })*)*
        };
    }
    names! {
        "" RC: SEND_FIRST SEND_MIDDLE SEND_LAST SEND_LAST_IMMEDIATE SEND_ONLY SEND_ONLY_IMMEDIATE
            WRITE_FIRST WRITE_MIDDLE WRITE_LAST WRITE_LAST_IMMEDIATE WRITE_ONLY WRITE_ONLY_IMMEDIATE
            READ_REQUEST READ_RESPONSE_FIRST READ_RESPONSE_MIDDLE READ_RESPONSE_LAST READ_RESPONSE_ONLY
            ACKNOWLEDGE ATOMIC_ACKNOWLEDGE COMPARE_SWAP FETCH_ADD SEND_LAST_INVALIDATE SEND_ONLY_INVALIDATE CNP;
        "UC_" UC: SEND_FIRST SEND_MIDDLE SEND_LAST SEND_LAST_IMMEDIATE SEND_ONLY SEND_ONLY_IMMEDIATE
            WRITE_FIRST WRITE_MIDDLE WRITE_LAST WRITE_LAST_IMMEDIATE WRITE_ONLY WRITE_ONLY_IMMEDIATE;
        "UD_" UD: SEND_ONLY SEND_ONLY_IMMEDIATE;
    }
    "UNKNOWN"
}
