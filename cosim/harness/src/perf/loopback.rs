//! One NIC's share of WRITEs in both directions, laid out for a bench that has no driver: a QP that is its own peer.

use super::Setup;
use super::traffic::{BATCH, FIRST_QPN};
use crate::Random;
use crate::node::Hardware;
use rand::{Rng, SeedableRng};
use roce_layout::{WorkOpcode, WorkRequest};
use roce_nic::driver::{Access, Driver, DriverError, QpAttributes, RegionAttributes, Work};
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
        let (own, slots) = (Setup::route_to(0), (setup.iters as u32).next_power_of_two().max(64));
        let mut driver = Driver::open(setup.node(hardware, 0).settings, seed)?;
        driver.create_cq(slots)?;
        driver.create_qp(&QpAttributes {
            qpn: FIRST_QPN,
            peer_qpn: FIRST_QPN,
            peer_mac: own.dest_mac,
            peer_ip: own.dest_ip,
            mtu: setup.mtu,
            send_slots: slots,
            timeout: setup.timeout_code(),
            ..QpAttributes::default()
        })?;
        let length = setup.iters * u64::from(setup.size);
        let attributes = RegionAttributes { va: 0, length, pd: 0, access: Access::ALL, key: None };
        let (from, to) = (driver.register_region(attributes)?, driver.register_region(attributes)?);
        let mut data = vec![0; length as usize];
        Random::seed_from_u64(seed).fill_bytes(&mut data);
        driver.write(&from, 0, &data)?;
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
