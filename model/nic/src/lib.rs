//! The golden model of the NIC, and its verbs driver.
//!
//! The blocks are steps with no schedule of their own. [`Nic`] runs them as a link partner; the
//! harness's checker runs them in the order that the RTL chose.
//!
//! Two of them, back to back, exchange a WRITE:
//!
//! ```
//! use roce_layout::{Settings, Status, WorkOpcode, WorkRequest};
//! use roce_nic::driver::{Access, Driver, QpAttributes, RegionAttributes, Work};
//! use roce_nic::{Nic, Timing};
//! use roce_wire::{Route, ipv4};
//!
//! let host = |own: u32, peer: u32| {
//!     let route = Route { dest_mac: own.into(), dest_ip: ipv4(own), ..Route::default() };
//!     let settings = Settings { qp_table_log: 4, region_table_log: 4, ..Settings::default() };
//!     let mut driver = Driver::open(settings.addressed_by(&route), 0)?;
//!     let cq = driver.create_cq(16)?;
//!     let qp = QpAttributes { qpn: own, peer_qpn: peer, peer_mac: peer.into(), peer_ip: ipv4(peer), ..Default::default() };
//!     driver.create_qp(&qp)?;
//!     let region = driver.register_region(RegionAttributes { va: 0, length: 4096, pd: 0, access: Access::ALL, key: None })?;
//!     let nic = Nic::new(Timing { bus_bytes: 64, host_latency: 125, limits: None });
//!     Ok::<_, Box<dyn std::error::Error>>((nic, driver, cq, region))
//! };
//! let ((mut a, mut a_driver, cq, from), (mut b, mut b_driver, _, to)) = (host(2, 3)?, host(3, 2)?);
//!
//! a_driver.write(&from, 0, b"hello")?;
//! let write = WorkRequest { opcode: WorkOpcode::Write as u8, signalled: true, length: 5, ..Default::default() };
//! a_driver.post_send(2, &[Work { id: 1, request: WorkRequest { lkey: from.key, rkey: to.key, ..write } }])?;
//! for _cycle in 0..2000 {
//!     a.step(&mut a_driver);
//!     b.step(&mut b_driver);
//!     a.transmit().into_iter().for_each(|frame| b.receive(frame, false));
//!     b.transmit().into_iter().for_each(|frame| a.receive(frame, false));
//! }
//!
//! assert_eq!(a_driver.poll(cq)?.map(|done| done.status), Some(Status::Success));
//! let mut arrived = [0; 5];
//! b_driver.read(&to, 0, &mut arrived)?;
//! assert_eq!(&arrived, b"hello");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod commands;
pub mod commit;
mod counters;
pub mod dma;
pub mod driver;
mod engine;
pub mod flow_control;
mod memory;
pub mod multicast;
pub mod parser;
mod queues;
pub mod scheduler;
mod shared_receives;
pub mod side;
pub mod transmit;

pub use counters::{Counters, counters};
pub use engine::{Limits, Nic, Timing};
pub use memory::HostMemory;
pub use queues::{Busy, Queues};
pub use shared_receives::SharedReceives;
