use super::*;
use roce_layout::{Completion, CompletionKind, QpConfig, RING_ALIGN, WorkRequest};
use std::assert_matches;

const QPN: u32 = 0xab_cd12;

/// A driver with one QP, and a NIC that is only its registers.
struct Fixture {
    driver: Driver,
    cq: Cq,
    registers: Settings,
    completions: u64,
}

impl Fixture {
    fn new() -> Self {
        let mut driver = Driver::open(
            Settings { qp_table_log: 8, region_table_log: 4, ..Settings::default().addressed_by(&Default::default()) },
            7,
        )
        .unwrap();
        let cq = driver.create_cq(32).unwrap();
        driver.create_qp(&QpAttributes { qpn: QPN, ..QpAttributes::default() }).unwrap();
        let mut registers = Settings::default();
        writes(&mut driver).into_iter().for_each(|(address, data)| registers.write(address, data));
        Self { driver, cq, registers, completions: 0 }
    }

    fn complete(&mut self, qpn: u32, index: u16) -> Result<Option<u64>, DriverError> {
        let entry = Completion { qpn, index, phase: self.completions % 64 < 32, ..Completion::default() };
        self.driver.memory_mut().write(self.registers.cq_ring + self.completions % 32 * 32, &entry.pack());
        self.completions += 1;
        Ok(self.driver.poll(self.cq)?.map(|completion| completion.id))
    }
}

fn writes(driver: &mut Driver) -> Vec<(u16, u32)> {
    std::iter::from_fn(|| driver.take_register_write()).collect()
}

fn batch(ids: std::ops::Range<u64>) -> Vec<Work> {
    ids.map(|id| Work { id, request: WorkRequest { length: id as u32, ..WorkRequest::default() } }).collect()
}

#[test]
fn opening_enables_the_nic_last() {
    let writes = writes(&mut Driver::open(Settings::default(), 0).unwrap());
    assert_eq!(writes.iter().position(|&(address, _)| address == reg::ENABLE), Some(writes.len() - 1));
}

#[test]
fn a_batch_fills_the_ring_and_rings_one_doorbell() {
    let Fixture { mut driver, registers, .. } = Fixture::new();
    driver.post_send(QPN, &batch(10..13)).unwrap();
    assert_eq!(writes(&mut driver), [(reg::SQ_DOORBELL, 0x12 << 16 | 3)]);
    let config = QpConfig::unpack(&driver.memory().read_array::<64>(registers.qp_table + 0x12 * 256));
    let third = driver.memory().read_array::<64>(config.sq_ring * RING_ALIGN + 128);
    assert_eq!(WorkRequest::unpack(&third).length, 12);
}

#[test]
fn a_slot_is_free_once_a_later_completion_is_polled() {
    let mut fixture = Fixture::new();
    fixture.driver.post_send(QPN, &batch(0..16)).unwrap();
    assert_matches!(fixture.driver.post_send(QPN, &batch(16..17)), Err(DriverError::QueueFull { room: 0, .. }));
    assert_eq!(fixture.complete(QPN, 2), Ok(Some(2)));
    assert_matches!(fixture.driver.post_send(QPN, &batch(16..20)), Err(DriverError::QueueFull { room: 3, .. }));
    fixture.driver.post_send(QPN, &batch(16..19)).unwrap();
}

#[test]
fn ids_survive_the_wrap_of_both_rings_and_the_index() {
    let mut fixture = Fixture::new();
    for id in 0..70_000 {
        fixture.driver.post_send(QPN, &batch(id..id + 1)).unwrap();
        assert_eq!(fixture.driver.poll(fixture.cq), Ok(None));
        assert_eq!(fixture.complete(QPN, id as u16), Ok(Some(id)));
    }
}

#[test]
fn a_completion_for_work_that_is_not_outstanding_is_an_error() {
    let mut fixture = Fixture::new();
    fixture.driver.post_send(QPN, &batch(0..2)).unwrap();
    assert_eq!(fixture.complete(QPN, 0), Ok(Some(0)));
    for (qpn, index) in [(QPN, 0), (QPN, 2), (QPN + 256, 1)] {
        assert_matches!(fixture.complete(qpn, index), Err(DriverError::BadCompletion { .. }));
    }
}

#[test]
fn a_list_or_inline_data_must_fit_the_slots_of_its_queue() {
    let Fixture { mut driver, .. } = Fixture::new();
    driver.create_qp(&QpAttributes { qpn: 1, max_inline: 64, ..QpAttributes::default() }).unwrap();
    let list = |count| Work::default().with_list(&vec![roce_layout::Sge::default(); count]);
    let inline = |bytes| Work::default().with_inline(&vec![0; bytes]);
    driver.post_send(1, &[list(4).unwrap(), inline(64).unwrap()]).unwrap();
    writes(&mut driver);
    let too_small = |bytes, slot_bytes| Err(DriverError::SlotTooSmall { bytes, slot_bytes });
    assert_eq!(driver.post_send(1, &[list(1).unwrap(), inline(65).unwrap()]), too_small(129, 128));
    assert_eq!(driver.post_receive(1, &[list(1).unwrap()]), too_small(80, 64));
    assert!(list(MAX_SGE + 1).is_err() && inline(MAX_INLINE + 1).is_err() && writes(&mut driver).is_empty());
}

#[test]
fn impossible_qps_are_refused() {
    let Fixture { mut driver, .. } = Fixture::new();
    let mut refusal = |qpn, mtu| driver.create_qp(&QpAttributes { qpn, mtu, ..QpAttributes::default() }).unwrap_err();
    assert_eq!(refusal(0x12, 1024), DriverError::QpSlotTaken { qpn: 0x12, holder: QPN });
    assert_eq!(refusal(5, 1500).to_string(), "mtu is 1500, but must be a power of two");
}

#[test]
fn a_region_lies_on_the_scattered_pages_that_its_tables_name() {
    let Fixture { mut driver, registers, .. } = Fixture::new();
    let attributes = RegionAttributes { va: 0x7ffe, length: 5, access: Access::ALL, key: Some(0x1234), pd: 0 };
    let region = driver.register_region(attributes).unwrap();
    assert_eq!(writes(&mut driver), [(reg::TABLES_CHANGED, 1)]);
    driver.write(&region, 0x7ffe, b"hello").unwrap();

    let memory = driver.memory();
    let entry = Region::unpack(&memory.read_array::<32>(registers.region_table + 2 * 32));
    let [first, second] = [0, 1].map(|page| {
        Page::unpack(&memory.read_array::<8>(registers.page_table + 8 * u64::from(entry.first_page + page))).frame << 12
    });
    assert_ne!(second, first + 4096);
    assert_eq!((&memory.read_array(first + 0xffe), &memory.read_array(second)), (b"he", b"llo"));
    assert!(driver.nic_may_write(second, 3));
    assert!(!driver.nic_may_write(second, 4) && !driver.nic_may_write(first + 0xffd, 2));
    assert_matches!(driver.read(&region, 0x7fff, &mut [0; 5]), Err(DriverError::OutsideRegion { .. }));
}

#[test]
fn impossible_regions_are_refused() {
    let Fixture { mut driver, .. } = Fixture::new();
    let mut register =
        |va, length, key| driver.register_region(RegionAttributes { va, length, key, ..Default::default() });
    assert_matches!(register(u64::MAX, 2, None), Err(DriverError::RegionWraps { .. }));
    assert_matches!(register(0, 1 << 40, None), Err(DriverError::OutOfRange { .. }));
    register(u64::MAX, 1, Some(0x300)).unwrap();
    assert_eq!(register(0, 1, Some(0x1301)), Err(DriverError::KeySlotTaken(0x1301)));
    assert_eq!((0..16).filter(|_| register(0, 1, None).is_ok()).count(), 15);
}

#[test]
fn a_shared_receive_holds_the_slots_behind_it_until_it_completes() {
    let mut fixture = Fixture::new();
    let (cq, srq) = (fixture.driver.create_cq(64).unwrap(), fixture.driver.create_srq(16).unwrap());
    writes(&mut fixture.driver).into_iter().for_each(|(address, data)| fixture.registers.write(address, data));
    let Fixture { mut driver, registers, .. } = fixture;
    let mut create = |qpn| {
        driver.create_qp(&QpAttributes { qpn, srq: Some(srq), send_cq: cq, receive_cq: cq, ..Default::default() })
    };
    (1..=3).try_for_each(&mut create).unwrap();
    assert_eq!(driver.post_receive(1, &batch(0..1)), Err(DriverError::UsesSrq(1)));
    driver.post_shared_receive(srq, &batch(100..116)).unwrap();
    assert_eq!(writes(&mut driver).last(), Some(&(reg::SRQ_DOORBELL, 16)));

    let mut complete = |slot: u64, qpn, index| {
        let entry = Completion { qpn, index, kind: CompletionKind::Receive, phase: true, ..Completion::default() };
        driver.memory_mut().write(registers.cq_ring + slot * 32, &entry.pack());
        let id = driver.poll(cq).map(|completion| completion.unwrap().id).ok();
        (id, driver.post_shared_receive(srq, &batch(0..3)))
    };
    let full = |room| Err(DriverError::SrqFull { srq: 0, room, posted: 3 });
    assert_eq!(complete(0, 2, 1), (Some(101), full(0)));
    assert_eq!(complete(1, 2, 1), (None, full(0)));
    assert_eq!(complete(2, 1, 0), (Some(100), full(2)));
    assert_eq!(complete(3, 3, 2), (Some(102), Ok(())));
}

#[test]
fn a_repeating_region_shows_the_same_bytes_in_each_period() {
    let Fixture { mut driver, .. } = Fixture::new();
    let attributes = RegionAttributes { va: 0x1ffe, length: 1 << 20, ..RegionAttributes::default() };
    let region = driver.register_repeating(attributes, 3).unwrap();
    driver.write(&region, 0x3ffe, b"hello").unwrap();
    let mut bytes = [0; 5];
    driver.read(&region, 0x3ffe + 6 * 4096, &mut bytes).unwrap();
    assert_eq!(&bytes, b"hello");
}
