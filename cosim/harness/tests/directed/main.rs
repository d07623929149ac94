//! Directed tests on one checked NIC, of what a scenario cannot ask for.

mod datagrams;
mod keys;
mod lifecycle;
mod nic;

use nic::*;
use roce_harness::node::{Clocked, Node};
use roce_layout::Status::{Success, WrFlushErr};
use roce_layout::{Event, QpState, Service, Status, WorkOpcode, WorkRequest};
use roce_nic::driver::{Access, Driver, DriverError, QpAttributes, RegionAttributes, Work};
use roce_wire::{Headers, Psn, Route, build_frame, opcode::*};
