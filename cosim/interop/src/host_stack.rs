//! The IP stack of the NIC's host, on the side stream: ARP, neighbour discovery, ping and one TCP connection.

use crate::Side;
use crate::network::{Network, VLAN, mac};
use smoltcp::iface::{Config, Interface, SocketHandle, SocketSet};
use smoltcp::phy::{self, DeviceCapabilities, Medium};
use smoltcp::socket::{icmp, tcp};
use smoltcp::time::{Duration, Instant};
use smoltcp::wire::{EthernetAddress, IpCidr};
use std::collections::VecDeque;

const TAG_AT: usize = 12;
const BUFFER_BYTES: usize = 4096;
const PING_ID: u16 = 0x4e49;

/// Untagged frames.
#[derive(Default)]
struct Port {
    received: VecDeque<Vec<u8>>,
    sent: Vec<Vec<u8>>,
}

struct Received(Vec<u8>);
struct Sending<'a>(&'a mut Vec<Vec<u8>>);

impl phy::RxToken for Received {
    fn consume<R, F: FnOnce(&[u8]) -> R>(self, read: F) -> R {
        read(&self.0)
    }
}

impl phy::TxToken for Sending<'_> {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, length: usize, fill: F) -> R {
        let mut frame = vec![0; length];
        let result = fill(&mut frame);
        self.0.push(frame);
        result
    }
}

impl phy::Device for Port {
    type RxToken<'a> = Received;
    type TxToken<'a> = Sending<'a>;

    fn receive(&mut self, _: Instant) -> Option<(Received, Sending<'_>)> {
        Some((Received(self.received.pop_front()?), Sending(&mut self.sent)))
    }

    fn transmit(&mut self, _: Instant) -> Option<Sending<'_>> {
        Some(Sending(&mut self.sent))
    }

    fn capabilities(&self) -> DeviceCapabilities {
        let mut capabilities = DeviceCapabilities::default();
        (capabilities.medium, capabilities.max_transmission_unit) = (Medium::Ethernet, 1514);
        capabilities
    }
}

pub(crate) struct HostStack {
    network: Network,
    port: Port,
    interface: Interface,
    sockets: SocketSet<'static>,
    tcp: SocketHandle,
    icmp: SocketHandle,
    /// It passes only when told to, so that a slow guest causes no timeout.
    now: Instant,
}

impl HostStack {
    pub fn new(network: Network) -> Self {
        let (mut port, mut sockets, now) = (Port::default(), SocketSet::new(Vec::new()), Instant::ZERO);
        let mut interface = Interface::new(Config::new(EthernetAddress(mac(Side::Nic)).into()), &mut port, now);
        interface.update_ip_addrs(|addresses| {
            addresses.extend([IpCidr::new(network.address(Side::Nic).into(), network.prefix())])
        });
        let mut tcp = tcp::Socket::new(
            tcp::SocketBuffer::new(vec![0; BUFFER_BYTES]),
            tcp::SocketBuffer::new(vec![0; BUFFER_BYTES]),
        );
        tcp.set_ack_delay(None);
        let buffer = || icmp::PacketBuffer::new(vec![icmp::PacketMetadata::EMPTY], vec![0; BUFFER_BYTES]);
        let (tcp, icmp) = (sockets.add(tcp), sockets.add(icmp::Socket::new(buffer(), buffer())));
        Self { network, port, interface, sockets, tcp, icmp, now }
    }

    fn tag(&self) -> Vec<u8> {
        if self.network.is_tagged { [0x8100, VLAN].map(u16::to_be_bytes).concat() } else { Vec::new() }
    }

    pub fn receive(&mut self, mut frame: Vec<u8>) {
        let tag = self.tag();
        if frame.get(TAG_AT..).is_some_and(|rest| rest.starts_with(&tag)) {
            frame.drain(TAG_AT..TAG_AT + tag.len());
            self.port.received.push_back(frame);
        }
    }

    /// The frames to send.
    pub fn poll(&mut self) -> Vec<Vec<u8>> {
        self.interface.poll(self.now, &mut self.port, &mut self.sockets);
        let tag = self.tag();
        self.port.sent.drain(..).map(|frame| [&frame[..TAG_AT], &tag, &frame[TAG_AT..]].concat()).collect()
    }

    pub fn let_time_pass(&mut self) {
        self.now += Duration::from_millis(20);
    }

    /// Pings the guest, so that each end learns the other's MAC address.
    pub fn ping(&mut self) {
        let socket = self.sockets.get_mut::<icmp::Socket>(self.icmp);
        let ([high, low], kind) = (PING_ID.to_be_bytes(), if self.network.is_ipv6 { 128 } else { 8 });
        socket.bind(icmp::Endpoint::Ident(PING_ID)).expect("it is bound once");
        socket
            .send_slice(&[kind, 0, 0, 0, high, low, 0, 1], self.network.address(Side::Linux).into())
            .expect("it is empty");
    }

    pub fn has_echo(&mut self) -> bool {
        self.sockets.get_mut::<icmp::Socket>(self.icmp).can_recv()
    }

    pub fn tcp(&mut self) -> &mut tcp::Socket<'static> {
        self.sockets.get_mut(self.tcp)
    }

    /// Starts to connect to the guest, unless that is under way. Says whether it has succeeded.
    pub fn connect(&mut self, local_port: u16, port: u16) -> bool {
        let socket = self.sockets.get_mut::<tcp::Socket>(self.tcp);
        if !socket.is_open() {
            let guest = (self.network.address(Side::Linux), port);
            socket
                .connect(self.interface.context(), guest, local_port)
                .expect("it is closed, and the ports are not zero");
        }
        socket.may_send()
    }
}
