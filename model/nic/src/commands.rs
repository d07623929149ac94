//! What writes to the registers ask of the NIC.

use crate::commit::Op;
use crate::dma::CompletionQueues;
use roce_layout::{CONTEXT_BYTES, QpState, Settings, reg};

/// The slot of the QP table that a QPN, or a doorbell's slot number, selects.
pub fn qp_slot(number: u32, settings: &Settings) -> u16 {
    (u64::from(number) % (1 << settings.qp_table_log)) as u16
}

pub fn context_address(slot: u16, settings: &Settings) -> u64 {
    settings.qp_table + u64::from(slot) * CONTEXT_BYTES as u64
}

/// Applies a register write, and returns the operation that it queues for a QP, if any.
pub fn write_register(
    settings: &mut Settings,
    cqs: &mut CompletionQueues,
    address: u16,
    data: u32,
) -> Option<(u16, Op)> {
    let (qp, tail) = (data >> 16, data as u16);
    match address {
        reg::SQ_DOORBELL => return Some((qp_slot(qp, settings), Op::SqDoorbell { tail })),
        reg::RQ_DOORBELL => return Some((qp_slot(qp, settings), Op::RqDoorbell { tail })),
        reg::QP_RELOAD => return Some((qp_slot(data, settings), Op::Reload)),
        reg::CQ_INSTALL => cqs.install(data, settings),
        reg::QP_MODIFY => {
            let target = QpState::from_code(data as u8 & 7);
            return Some((qp_slot(qp, settings), Op::Modify { target, value: settings.modify_value }));
        }
        _ => settings.write(address, data),
    }
    None
}

/// The bit of the `interrupt` register that says that `bus_fault` is set.
pub const INTERRUPT_HALTED: u32 = 1 << 30;

/// What the `interrupt` register shows for this completion queue.
pub fn interrupt_value(cq: u16) -> u32 {
    1 << 31 | u32::from(cq)
}
