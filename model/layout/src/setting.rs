//! Moves settings on and off the register bus.

use crate::bits::{Bits, mask};

/// One value of up to two words, or an array with a word for each element.
pub(crate) trait Setting {
    fn at_reset(values: &[u64]) -> Self;
    /// A word beyond its last changes nothing.
    fn write(&mut self, width: usize, word: usize, data: u32);
    fn words(&self, width: usize) -> impl Iterator<Item = u32>;
}

impl<T: Bits> Setting for T {
    fn at_reset(values: &[u64]) -> Self {
        T::from_bits(values[0])
    }

    fn write(&mut self, width: usize, word: usize, data: u32) {
        if word < 2 {
            let kept = self.to_bits() & !(mask(32) << (32 * word));
            *self = T::from_bits((kept | u64::from(data) << (32 * word)) & mask(width));
        }
    }

    fn words(&self, width: usize) -> impl Iterator<Item = u32> {
        (0..width.div_ceil(32)).map(|word| (self.to_bits() >> (32 * word)) as u32)
    }
}

impl<T: Bits, const N: usize> Setting for [T; N] {
    fn at_reset(values: &[u64]) -> Self {
        std::array::from_fn(|index| T::from_bits(values[index]))
    }

    fn write(&mut self, width: usize, word: usize, data: u32) {
        if let Some(element) = self.get_mut(word) {
            element.write(width, 0, data);
        }
    }

    fn words(&self, _width: usize) -> impl Iterator<Item = u32> {
        self.iter().map(|element| element.to_bits() as u32)
    }
}
