//! What lies behind the DMA bus.

use roce_nic::HostMemory;
use roce_nic::driver::Driver;

pub(crate) trait Memory {
    fn bytes(&self) -> &HostMemory;
    fn bytes_mut(&mut self) -> &mut HostMemory;

    fn may_read(&self, _address: u64) -> bool {
        true
    }

    fn may_write(&self, _address: u64, _length: usize) -> bool {
        true
    }

    /// Whether it holds payload, not tables and rings.
    fn is_user_memory(&self, _address: u64) -> bool {
        true
    }
}

/// That of a NIC whose tables are unknown to us.
impl Memory for HostMemory {
    fn bytes(&self) -> &HostMemory {
        self
    }

    fn bytes_mut(&mut self) -> &mut HostMemory {
        self
    }
}

impl Memory for Driver {
    fn bytes(&self) -> &HostMemory {
        self.memory()
    }

    fn bytes_mut(&mut self) -> &mut HostMemory {
        self.memory_mut()
    }

    fn may_read(&self, address: u64) -> bool {
        self.nic_may_read(address)
    }

    fn may_write(&self, address: u64, length: usize) -> bool {
        self.nic_may_write(address, length)
    }

    fn is_user_memory(&self, address: u64) -> bool {
        self.is_user_memory(address)
    }
}
