//! `roce-cosim` with a host for `acme_nic`, so that it can send any message, and be fuzzed.

use roce_cosim::{Connection, Host, Message, Step};
use std::process::ExitCode;

/// The NIC needs its buffers to start at multiples of this.
const ALIGNMENT: u64 = 256;

#[derive(Default)]
struct Acme {
    next_buffer: u64,
}

impl Host for Acme {
    fn connect(&mut self, Connection { nic, peer, .. }: &Connection) -> Vec<Step> {
        let [peer_mac, own_mac] = [peer.mac, nic.mac].map(|mac| [mac as u32, (mac >> 32) as u32]);
        let rest = [nic.gid() as u32, peer.gid() as u32, peer.qpn, nic.psn, peer.rkey];
        let values = peer_mac.into_iter().chain(own_mac).chain(rest);
        (0..).step_by(4).zip(values).map(|(address, value)| Step::Write { address, value }).collect()
    }

    fn post(&mut self, message: &Message) -> Vec<Step> {
        let (buffer, bytes) = (self.next_buffer, message.data.len() as u64);
        self.next_buffer += bytes.next_multiple_of(ALIGNMENT);
        vec![
            Step::Store { address: buffer, bytes: message.data[..].into() },
            Step::set([("job_buffer", buffer.into()), ("job_remote", message.address.into())]),
            Step::set([("job_bytes", bytes.into()), ("job_valid", 1)]),
            Step::until([("job_ready", 1)]),
            Step::set([("job_valid", 0)]),
        ]
    }
}

fn main() -> ExitCode {
    roce_cosim::main_with(|| Box::<Acme>::default())
}
