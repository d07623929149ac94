//! A connection manager on QP 1, for one RC connection, that Linux's `rdma_cm` can talk to.

use super::{Access, AddressHandle, Cq, Driver, DriverError, MemoryRegion, QpAttributes, RegionAttributes, Work};
use roce_layout::{CompletionKind, QpState, Service, Status, WorkOpcode, WorkRequest};
use roce_transport::NETWORK_HEADER_BYTES;
use roce_wire::cm::{self, Field, Message, field};
use roce_wire::{Psn, ipv4};

const SLOTS: u64 = 16;
const SLOT_BYTES: u64 = NETWORK_HEADER_BYTES as u64 + cm::BYTES as u64;
/// Linux's ports for connected QPs.
const TCP_SERVICES: u64 = 0x0106 << 16;
/// As 4.096 µs times a power of two.
const RESPONSE_TIMEOUT: u64 = 20;
const NO_SUCH_SERVICE: u64 = 8;

const LOCAL_ID: Field = field(0, 0, 32);
const REMOTE_ID: Field = field(4, 0, 32);
const REJ_REASON: Field = field(10, 0, 16);
const DREQ_QPN: Field = field(8, 0, 24);

mod req {
    use super::{Field, field};

    pub const SERVICE: Field = field(8, 0, 64);
    pub const RESPONDER_RESOURCES: Field = field(35, 0, 8);
    pub const INITIATOR_DEPTH: Field = field(39, 0, 8);
    pub const REMOTE_TIMEOUT: Field = field(43, 0, 5);
    pub const PSN: Field = field(44, 0, 24);
    pub const LOCAL_TIMEOUT: Field = field(47, 0, 5);
    pub const RETRY_COUNT: Field = field(47, 5, 3);
    pub const PKEY: Field = field(48, 0, 16);
    pub const MTU: Field = field(50, 0, 4);
    pub const RNR_RETRY: Field = field(50, 5, 3);
    pub const CM_RETRIES: Field = field(51, 0, 4);
    pub const LIDS: Field = field(52, 0, 32);
    pub const TRAFFIC_CLASS: Field = field(92, 0, 8);
    pub const HOP_LIMIT: Field = field(93, 0, 8);
    pub const ACK_TIMEOUT: Field = field(95, 0, 5);
    /// The private data starts with the IP version, a source port and both addresses.
    pub const IP_VERSION: Field = field(141, 0, 4);
    pub const SOURCE_PORT: Field = field(142, 0, 16);
    /// The bytes at which addresses start.
    pub const LOCAL_GID: usize = 56;
    pub const REMOTE_GID: usize = 72;
    pub const SOURCE_IP: usize = 144;
    pub const DEST_IP: usize = 160;
}

mod rep {
    use super::{Field, field};

    pub const PSN: Field = field(20, 0, 24);
    pub const RESPONDER_RESOURCES: Field = field(24, 0, 8);
    pub const INITIATOR_DEPTH: Field = field(25, 0, 8);
    pub const RNR_RETRY: Field = field(27, 0, 3);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CmEvent {
    /// The QP exists. Post its receives now.
    Created,
    /// The peer's QP is ready too.
    Established,
    Rejected {
        reason: u16,
    },
    /// The QP is in ERROR.
    Disconnected,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Idle,
    Listening { port: u16 },
    Requested,
    Replied,
    Established,
    Disconnecting,
}

/// It has no clock. Its owner calls `resend` when an answer is overdue.
pub struct ConnectionManager {
    qp: QpAttributes,
    cq: Cq,
    /// Slots for receiving, and then as many for sending.
    buffers: MemoryRegion,
    sent: u64,
    state: State,
    local_id: u64,
    remote_id: u64,
    /// The latest message, which is also the answer to a repeat of what it answered.
    latest: Option<Message>,
    /// An event to give after `Created`.
    next_event: Option<CmEvent>,
}

fn with_address(message: Message, byte: usize, address: u128) -> Message {
    message.with(field(byte, 0, 64), (address >> 64) as u64).with(field(byte + 8, 0, 64), address as u64)
}

impl ConnectionManager {
    /// `qp` describes the QP to create, with the peer's addresses and the PSN that it expects. The peer's QPN, the PSN
    /// to send and the limits on READs come from the peer.
    pub fn open(driver: &mut Driver, qp: QpAttributes) -> Result<Self, DriverError> {
        let (cq, access) = (driver.create_cq(2 * SLOTS as u32)?, Access { local_write: true, ..Access::default() });
        let buffers = driver.register_region(RegionAttributes {
            length: 2 * SLOTS * SLOT_BYTES,
            access,
            ..Default::default()
        })?;
        let (service, qkey) = (Service::Ud, cm::QKEY);
        driver.create_qp(&QpAttributes {
            qpn: cm::QPN,
            service,
            qkey,
            send_cq: cq,
            receive_cq: cq,
            ..Default::default()
        })?;
        let local_id = u64::from(qp.expected_psn.get()) << 8 | 1;
        let manager = Self {
            qp,
            cq,
            buffers,
            sent: 0,
            state: State::Idle,
            local_id,
            remote_id: 0,
            latest: None,
            next_event: None,
        };
        (0..SLOTS).try_for_each(|slot| driver.post_receive(cm::QPN, &[manager.work(slot, SLOT_BYTES as usize)]))?;
        Ok(manager)
    }

    fn work(&self, slot: u64, length: usize) -> Work {
        let (opcode, local_va, lkey) = (WorkOpcode::Send as u8, slot * SLOT_BYTES, self.buffers.key);
        Work {
            id: slot,
            request: WorkRequest {
                opcode,
                signalled: true,
                local_va,
                lkey,
                length: length as u32,
                ..Default::default()
            },
        }
    }

    pub fn listen(&mut self, port: u16) {
        self.state = State::Listening { port };
    }

    pub fn connect(&mut self, driver: &mut Driver, port: u16) -> Result<(), DriverError> {
        let qp = &self.qp;
        let local = driver
            .settings
            .gids
            .0
            .get(usize::from(qp.gid_index))
            .ok_or(DriverError::NoSuchGid(qp.gid_index))?
            .address();
        let is_ipv4 = local >> 32 == ipv4(0) >> 32;
        let bare = |gid: u128| if is_ipv4 { gid & u128::from(u32::MAX) } else { gid };
        let fields = [
            (req::SERVICE, TCP_SERVICES | u64::from(port)),
            (cm::REQ_QPN, qp.qpn.into()),
            (req::RESPONDER_RESOURCES, qp.max_dest_rd_atomic.into()),
            (req::INITIATOR_DEPTH, qp.max_rd_atomic.into()),
            (req::REMOTE_TIMEOUT, RESPONSE_TIMEOUT),
            (req::PSN, qp.expected_psn.get().into()),
            (req::LOCAL_TIMEOUT, RESPONSE_TIMEOUT),
            (req::RETRY_COUNT, qp.retry_count.into()),
            (req::PKEY, qp.pkey.into()),
            (req::MTU, (qp.mtu >> 7).max(1).ilog2().into()),
            (req::RNR_RETRY, qp.rnr_retry.into()),
            (req::CM_RETRIES, 15),
            (req::LIDS, u32::MAX.into()),
            (req::TRAFFIC_CLASS, qp.traffic_class.into()),
            (req::HOP_LIMIT, 64),
            (req::ACK_TIMEOUT, qp.timeout.into()),
            (req::IP_VERSION, if is_ipv4 { 4 } else { 6 }),
            (req::SOURCE_PORT, qp.udp_source.into()),
        ];
        let addresses = [
            (req::LOCAL_GID, local),
            (req::REMOTE_GID, qp.peer_ip),
            (req::SOURCE_IP, bare(local)),
            (req::DEST_IP, bare(qp.peer_ip)),
        ];
        let request = self.message(cm::REQ, self.local_id, &fields);
        self.state = State::Requested;
        self.send(driver, addresses.into_iter().fold(request, |message, (byte, gid)| with_address(message, byte, gid)))
    }

    pub fn disconnect(&mut self, driver: &mut Driver) -> Result<(), DriverError> {
        driver.modify_qp(self.qp.qpn, QpState::Error)?;
        self.state = State::Disconnecting;
        self.send(driver, self.message(cm::DREQ, self.local_id + 1, &[(DREQ_QPN, self.qp.peer_qpn.into())]))
    }

    pub fn resend(&mut self, driver: &mut Driver) -> Result<(), DriverError> {
        self.latest.take().map_or(Ok(()), |message| self.send(driver, message))
    }

    fn message(&self, attribute: u64, transaction: u64, fields: &[(Field, u64)]) -> Message {
        let common = [(cm::TRANSACTION, transaction), (LOCAL_ID, self.local_id), (REMOTE_ID, self.remote_id)];
        common.iter().chain(fields).fold(Message::new(attribute), |message, &(field, value)| message.with(field, value))
    }

    fn send(&mut self, driver: &mut Driver, message: Message) -> Result<(), DriverError> {
        let mut work = self.work(SLOTS + self.sent % SLOTS, cm::BYTES);
        let QpAttributes { peer_mac: mac, peer_ip: ip, gid_index, .. } = self.qp;
        AddressHandle { mac, ip, gid_index }.fill(&mut work.request, cm::QPN, cm::QKEY);
        driver.write(&self.buffers, work.request.local_va, &message.0)?;
        (self.sent, self.latest) = (self.sent + 1, Some(message));
        driver.post_send(cm::QPN, &[work])
    }

    /// Answers what has arrived.
    pub fn poll(&mut self, driver: &mut Driver) -> Result<Option<CmEvent>, DriverError> {
        while self.next_event.is_none() {
            let Some(done) = driver.poll(self.cq)? else { break };
            if done.kind == CompletionKind::Receive && done.status == Status::Success {
                let mut bytes = [0; SLOT_BYTES as usize];
                driver.read(&self.buffers, done.id * SLOT_BYTES, &mut bytes)?;
                driver.post_receive(cm::QPN, &[self.work(done.id, bytes.len())])?;
                let message = bytes.get(NETWORK_HEADER_BYTES as usize..done.length as usize).and_then(Message::parse);
                if let Some(event) = message.map_or(Ok(None), |message| self.receive(driver, &message))? {
                    return Ok(Some(event));
                }
            }
        }
        Ok(self.next_event.take())
    }

    fn create_qp(
        &mut self,
        driver: &mut Driver,
        message: &Message,
        [qpn, psn, resources]: [Field; 3],
    ) -> Result<(), DriverError> {
        self.remote_id = message.get(LOCAL_ID);
        (self.qp.peer_qpn, self.qp.send_psn) = (message.get(qpn) as u32, Psn::wrapping(message.get(psn) as u32));
        self.qp.max_rd_atomic = self.qp.max_rd_atomic.min(message.get(resources) as u8).max(1);
        driver.create_qp(&self.qp)
    }

    fn receive(&mut self, driver: &mut Driver, message: &Message) -> Result<Option<CmEvent>, DriverError> {
        let (attribute, transaction) = (message.get(cm::ATTRIBUTE), message.get(cm::TRANSACTION));
        let is_ours = if attribute == cm::REQ {
            message.get(LOCAL_ID) == self.remote_id
        } else {
            message.get(REMOTE_ID) == self.local_id
        };
        match (attribute, self.state) {
            (cm::REQ, State::Listening { port })
                if message.get(req::SERVICE) == TCP_SERVICES | u64::from(port)
                    && (1..=5).contains(&message.get(req::MTU)) =>
            {
                self.qp.mtu = 128 << message.get(req::MTU);
                self.create_qp(driver, message, [cm::REQ_QPN, req::PSN, req::RESPONDER_RESOURCES])?;
                let fields = [
                    (cm::REP_QPN, self.qp.qpn.into()),
                    (rep::PSN, self.qp.expected_psn.get().into()),
                    (
                        rep::RESPONDER_RESOURCES,
                        u64::from(self.qp.max_dest_rd_atomic).min(message.get(req::INITIATOR_DEPTH)),
                    ),
                    (rep::INITIATOR_DEPTH, self.qp.max_rd_atomic.into()),
                    (rep::RNR_RETRY, self.qp.rnr_retry.into()),
                ];
                self.state = State::Replied;
                self.send(driver, self.message(cm::REP, transaction, &fields)).map(|()| Some(CmEvent::Created))
            }
            (cm::REQ, _) if !is_ours => {
                let refusal =
                    [(cm::TRANSACTION, transaction), (REMOTE_ID, message.get(LOCAL_ID)), (REJ_REASON, NO_SUCH_SERVICE)];
                let own = self.latest.take();
                self.send(
                    driver,
                    refusal.into_iter().fold(Message::new(cm::REJ), |it, (field, value)| it.with(field, value)),
                )?;
                self.latest = own;
                Ok(None)
            }
            _ if !is_ours => Ok(None),
            (cm::REP, State::Requested) => {
                self.create_qp(driver, message, [cm::REP_QPN, rep::PSN, rep::RESPONDER_RESOURCES])?;
                (self.state, self.next_event) = (State::Established, Some(CmEvent::Established));
                self.send(driver, self.message(cm::RTU, transaction, &[])).map(|()| Some(CmEvent::Created))
            }
            (cm::REQ, State::Replied) | (cm::REP, State::Established) => self.resend(driver).map(|()| None),
            (cm::RTU, State::Replied) => {
                self.state = State::Established;
                Ok(Some(CmEvent::Established))
            }
            (cm::REJ, State::Requested | State::Replied) => {
                self.state = State::Idle;
                Ok(Some(CmEvent::Rejected { reason: message.get(REJ_REASON) as u16 }))
            }
            (cm::DREQ, _) | (cm::DREP, State::Disconnecting) => {
                if attribute == cm::DREQ {
                    self.send(driver, self.message(cm::DREP, transaction, &[]))?;
                }
                let had_qp = !matches!(
                    std::mem::replace(&mut self.state, State::Idle),
                    State::Idle | State::Requested | State::Listening { .. }
                );
                had_qp
                    .then(|| driver.modify_qp(self.qp.qpn, QpState::Error).map(|()| CmEvent::Disconnected))
                    .transpose()
            }
            _ => Ok(None),
        }
    }
}
