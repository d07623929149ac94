//! The C functions behind `roce_model_pkg.sv`, which documents them.
//!
//! A `chandle` arrives as an `Option` of a reference or a box, and a fixed array as a reference, so nothing here
//! follows a raw pointer.

mod host;

use host::{Host, Problem};
use roce_check::{Judge, Options};
use roce_layout::{Service, WorkRequest};
use roce_nic::driver::{QpAttributes, Work};
use roce_nic::side::MAX_FRAME_BYTES;
use roce_wire::{Packet, Psn, ipv4};
use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::time::Duration;

type Bytes = [u8; MAX_FRAME_BYTES];
type Text = *const c_char;

/// It lasts until the next call, by when the simulator has copied it.
fn text(text: impl ToString) -> Text {
    thread_local!(static LATEST: RefCell<CString> = RefCell::default());
    LATEST.set(CString::new(text.to_string()).unwrap_or_default());
    LATEST.with_borrow(|latest| latest.as_ptr())
}

fn attempt(action: impl FnOnce() -> Result<(), Problem>) -> Text {
    action().map_or_else(text, |()| c"".as_ptr())
}

fn present<T>(handle: Option<T>) -> Result<T, Problem> {
    handle.ok_or_else(|| "the handle is null".into())
}

fn span(length: i32) -> Result<std::ops::RangeTo<usize>, Problem> {
    let fitting = usize::try_from(length).ok().filter(|&length| length <= MAX_FRAME_BYTES);
    Ok(..fitting.ok_or_else(|| format!("the length is {length}, but must be 0 to {MAX_FRAME_BYTES}"))?)
}

macro_rules! export {
    ($(fn $name:ident($($argument:ident: $type:ty),* $(,)?) $(-> $result:ty)? $body:block)*) => {$(
        // SAFETY: no other symbol of a simulation starts with `roce_`.
        #[unsafe(no_mangle)]
        pub extern "C" fn $name($($argument: $type),*) $(-> $result)? $body
    )*};
}

export! {
    fn roce_icrc(frame: &Bytes, length: i32, icrc: &mut u32) -> Text {
        attempt(|| {
            *icrc = Packet::locate(&frame[span(length)?])?.correct_icrc();
            Ok(())
        })
    }

    fn roce_judge_new(is_complete: u8) -> Box<Judge> {
        Box::new(Judge::new(Options { is_complete: is_complete != 0, ..Options::default() }))
    }

    fn roce_judge(judge: Option<&mut Judge>, frame: &Bytes, length: i32) -> Text {
        attempt(|| {
            let judge = present(judge)?;
            judge.add(&frame[span(length)?], Duration::ZERO);
            let broken = judge.take_violations().into_iter().next();
            broken.map_or(Ok(()), |it| Err(format!("frame {}: {}: {}", it.frame, it.rule, it.message).into()))
        })
    }

    fn roce_judge_free(judge: Option<Box<Judge>>) {
        drop(judge);
    }

    fn roce_new(mac: u64, ip: u32) -> Option<Box<Host>> {
        Host::new(mac, ipv4(ip)).ok().map(Box::new)
    }

    fn roce_free(host: Option<Box<Host>>) {
        drop(host);
    }

    fn roce_connect(
        host: Option<&mut Host>, service: i32, qpn: u32, psn: u32, mtu: u32, timeout: u32, peer_mac: u64, peer_ip: u32,
        peer_qpn: u32, peer_psn: u32,
    ) -> Text {
        attempt(|| {
            let service = *[Service::Rc, Service::Uc].get(service as usize).ok_or("the service must be RC or UC")?;
            let (send_psn, expected_psn, peer_ip) = (Psn::wrapping(psn), Psn::wrapping(peer_psn), ipv4(peer_ip));
            let (timeout, usual) = (timeout.try_into().unwrap_or(u8::MAX), QpAttributes::default());
            let qp = QpAttributes { service, qpn, send_psn, mtu, timeout, peer_mac, peer_ip, peer_qpn, expected_psn, ..usual };
            present(host)?.connect(qp)
        })
    }

    fn roce_register(host: Option<&mut Host>, key: u32, address: u64, length: u64) -> Text {
        attempt(|| present(host)?.register(key, address, length))
    }

    fn roce_write_memory(host: Option<&mut Host>, key: u32, address: u64, data: &Bytes, length: i32) -> Text {
        attempt(|| {
            let host = present(host)?;
            Ok(host.driver.write(&host.region(key)?, address, &data[span(length)?])?)
        })
    }

    fn roce_read_memory(host: Option<&mut Host>, key: u32, address: u64, data: &mut Bytes, length: i32) -> Text {
        attempt(|| {
            let host = present(host)?;
            Ok(host.driver.read(&host.region(key)?, address, &mut data[span(length)?])?)
        })
    }

    fn roce_post_send(
        host: Option<&mut Host>, qpn: u32, id: u64, opcode: i32, lkey: u32, local_va: u64, length: u32, rkey: u32,
        remote_va: u64, immediate: u32,
    ) -> Text {
        let (opcode, usual) = (opcode.try_into().unwrap_or(u8::MAX), WorkRequest::default());
        let request = WorkRequest { opcode, signalled: true, lkey, local_va, length, rkey, remote_va, immediate, ..usual };
        attempt(|| Ok(present(host)?.driver.post_send(qpn, &[Work { id, request }])?))
    }

    fn roce_post_receive(host: Option<&mut Host>, qpn: u32, id: u64, lkey: u32, local_va: u64, length: u32) -> Text {
        let request = WorkRequest { lkey, local_va, length, ..WorkRequest::default() };
        attempt(|| Ok(present(host)?.driver.post_receive(qpn, &[Work { id, request }])?))
    }

    fn roce_poll(host: Option<&mut Host>, id: &mut u64, length: &mut u32, immediate: &mut u32) -> Text {
        attempt(|| {
            let Some(done) = present(host)?.poll()? else { return Ok(()) };
            (*id, *length, *immediate) = (done.id, done.length, done.immediate.unwrap_or(0));
            Err(done.status.name().into())
        })
    }

    fn roce_step(host: Option<&mut Host>, cycles: i32) {
        host.into_iter().for_each(|host| (0..cycles).for_each(|_| host.nic.step(&mut host.driver)));
    }

    fn roce_receive(host: Option<&mut Host>, frame: &Bytes, length: i32) -> Text {
        attempt(|| {
            present(host)?.nic.receive(frame[span(length)?].to_vec(), false);
            Ok(())
        })
    }

    fn roce_transmit(host: Option<&mut Host>, frame: &mut Bytes) -> i32 {
        let sent = host.and_then(|host| host.nic.transmit()).unwrap_or_default();
        frame[..sent.len()].copy_from_slice(&sent);
        sent.len() as i32
    }
}
