//! What the generated declarations expand to.

macro_rules! codes {
    ($name:ident: $($(#[$doc:meta])* $variant:ident = $code:literal $text:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum $name {
            $($(#[$doc])* $variant = $code,)*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub const fn from_code(code: u8) -> Option<Self> {
                match code {
                    $($code => Some(Self::$variant),)*
                    _ => None,
                }
            }

            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self::ALL[0]
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl crate::bits::Bits for $name {
            fn from_bits(bits: u64) -> Self {
                Self::from_code(bits as u8).unwrap_or_default()
            }
            fn to_bits(self) -> u64 {
                self as u64
            }
            fn code_name(bits: u64) -> Option<&'static str> {
                Self::from_code(bits as u8).map(Self::name)
            }
        }
    };
}

macro_rules! record {
    (
        $(#[$record_doc:meta])* $name:ident[$bytes:literal]:
        $($(#[$doc:meta])* $field:ident: $type:ty = $low:literal + $width:literal,)*
    ) => {
        $(#[$record_doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name {
            $($(#[$doc])* pub $field: $type,)*
        }

        impl $name {
            pub const BYTES: usize = $bytes;
            pub const FIELDS: &[crate::Field] = &[$(crate::Field {
                name: stringify!($field),
                low: $low,
                width: $width,
                code_name: <$type as crate::bits::Bits>::code_name,
            }),*];

            #[inline]
            pub fn pack(&self) -> [u8; $bytes] {
                let mut words = [0; usize::div_ceil($bytes, 8)];
                $(crate::bits::put(&mut words, $low, $width, crate::bits::Bits::to_bits(self.$field));)*
                let mut record = [0; $bytes];
                for (chunk, word) in record.chunks_mut(8).zip(words) {
                    chunk.copy_from_slice(&word.to_le_bytes()[..chunk.len()]);
                }
                record
            }

            /// Missing bytes read as zero, and a code with no name as the first one.
            #[inline(always)]
            pub fn unpack(record: &[u8]) -> Self {
                let used_bits = 0usize$(.max($low + $width))*;
                let words = crate::bits::words::<{ usize::div_ceil($bytes, 8) }>(record, used_bits.div_ceil(8));
                Self {
                    $($field: crate::bits::Bits::from_bits(crate::bits::get(&words, $low, $width)),)*
                }
            }
        }
    };
}

macro_rules! settings {
    ($($(#[$doc:meta])* $field:ident: $type:ty = $address:literal + $width:literal reset $resets:expr,)*) => {
        /// The registers that hold a value. The default is their state after reset.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct Settings {
            $($(#[$doc])* pub $field: $type,)*
            pub gids: crate::GidTable,
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($field: crate::setting::Setting::at_reset(&$resets),)* gids: crate::GidTable::default() }
            }
        }

        impl Settings {
            /// Applies a bus write. Any other address leaves the settings alone.
            pub fn write(&mut self, address: u16, data: u32) {
                self.gids.write(address, data);
                $(if let Some(offset) = address.checked_sub($address).filter(|offset| offset % 4 == 0) {
                    crate::setting::Setting::write(&mut self.$field, $width, usize::from(offset / 4), data);
                })*
            }

            /// Every word that can be read back, with its address, in address order.
            pub fn words(&self) -> Vec<(u16, u32)> {
                let mut words = Vec::new();
                $(words.extend(($address..).step_by(4).zip(crate::setting::Setting::words(&self.$field, $width)));)*
                words
            }
        }
    };
}
