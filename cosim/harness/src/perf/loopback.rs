//! One NIC's share of WRITEs in both directions, laid out for a bench that has no driver: a QP that is its own peer.

use super::Setup;
use super::traffic::{BATCH, FIRST_QPN, qp_to, register_buffers};
use crate::Random;
use crate::node::Hardware;
use rand::SeedableRng;
use roce_layout::{WorkOpcode, WorkRequest};
use roce_nic::driver::{Driver, DriverError, Work};
use serde::Serialize;

type Chunks = Vec<(u64, Vec<u8>)>;

#[derive(Serialize)]
pub struct Loopback {
    /// Host memory at the start.
    pub memory: Chunks,
    /// The writes that start the NIC, and then the doorbells.
    pub registers: Vec<(u16, u32)>,
    pub doorbells: Vec<(u16, u32)>,
    /// What the messages add to host memory.
    pub payload: Chunks,
}

impl Loopback {
    /// Every message is posted at the start, so there may be up to 32,768.
    pub fn of(setup: &Setup, hardware: Hardware, seed: u64) -> Result<Self, DriverError> {
        let slots = (setup.iters as u32).next_power_of_two().max(64);
        let mut driver = Driver::open(setup.node(hardware, 0).settings, seed)?;
        driver.create_cq(slots)?;
        driver.create_qp(&qp_to(0, FIRST_QPN, slots, setup))?;
        let length = setup.iters * u64::from(setup.size);
        let ([from, to], data) = register_buffers(&mut driver, length, &mut Random::seed_from_u64(seed))?;
        let registers = std::iter::from_fn(|| driver.take_register_write()).collect();

        let work = Vec::from_iter((0..setup.iters).map(|id| {
            let (va, signalled) = (id * u64::from(setup.size), (id + 1).is_multiple_of(BATCH.into()));
            let usual = WorkRequest { opcode: WorkOpcode::Write as u8, length: setup.size, ..WorkRequest::default() };
            let request = WorkRequest { signalled, local_va: va, lkey: from.key, remote_va: va, rkey: to.key, ..usual };
            Work { id, request }
        }));
        work.chunks(BATCH as usize).try_for_each(|batch| driver.post_send(FIRST_QPN, batch))?;
        let doorbells = std::iter::from_fn(|| driver.take_register_write()).collect();

        let chunks = |driver: &Driver| Vec::from_iter(driver.memory().contents().map(|(at, it)| (at, it.to_vec())));
        let memory = chunks(&driver);
        driver.write(&to, 0, &data)?;
        let mut payload = chunks(&driver);
        payload.retain(|(address, _)| driver.is_user_memory(*address) && memory.iter().all(|(old, _)| old != address));
        Ok(Self { memory, registers, doorbells, payload })
    }
}
