//! A switch's shared buffer, with dynamic thresholds.

use crate::file::Switch;

pub(super) struct Buffer {
    /// What the lossless priorities have not reserved, less what is in use.
    free: u64,
    alpha: f64,
    xon_offset: u64,
}

/// What one lossless priority of one port has brought into the buffer.
#[derive(Default)]
pub(super) struct Ingress {
    shared: u64,
    /// In its own reserve: the headroom, or all that its credits cover.
    pub reserved: u64,
    /// While it pauses its neighbour, the size of the frame that crossed the threshold. Headroom is for later ones.
    pub pausing: Option<u64>,
    pub last_release: u64,
}

impl Buffer {
    pub fn new(switch: &Switch, reserved: u64) -> Self {
        Self { free: switch.buffer.0 - reserved, alpha: switch.alpha, xon_offset: switch.xon_offset.0 }
    }

    /// Whether a queue that holds `held` may take `size` more.
    pub fn allows(&self, alpha: f64, held: u64, size: u64) -> bool {
        size <= self.free && (held == 0 || (held + size) as f64 <= alpha * self.free as f64)
    }

    pub fn take(&mut self, size: u64) {
        self.free -= size;
    }

    pub fn give_back(&mut self, size: u64) {
        self.free += size;
    }

    /// Says whether the frame has room. One that crosses the threshold starts a pause.
    pub fn admit(&mut self, ingress: &mut Ingress, size: u64, headroom: u64) -> bool {
        if ingress.pausing.is_none() && self.allows(self.alpha, ingress.shared, size) {
            ingress.shared += size;
            self.take(size);
            return true;
        }
        let first = *ingress.pausing.get_or_insert(size);
        ingress.reserve(size, first + headroom)
    }

    /// Headroom empties first, so that it is all there for the next pause.
    pub fn release(&mut self, ingress: &mut Ingress, size: u64) {
        let from_reserve = size.min(ingress.reserved);
        ingress.reserved -= from_reserve;
        ingress.shared -= size - from_reserve;
        self.give_back(size - from_reserve);
        if ingress.reserved == 0 && (ingress.shared == 0 || self.allows(self.alpha, ingress.shared, self.xon_offset)) {
            ingress.pausing = None;
        }
    }
}

impl Ingress {
    pub fn reserve(&mut self, size: u64, limit: u64) -> bool {
        let fits = self.reserved + size <= limit;
        self.reserved += if fits { size } else { 0 };
        fits
    }
}
