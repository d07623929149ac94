//! The peer of `ibv_rc_pingpong` and `ibv_ud_pingpong`, which trade their QPs' numbers over TCP.

use crate::bench::Bench;
use crate::programs::with_program;
use crate::verbs::{Done, Received, Verbs};
use crate::{Side, Step};
use rand::{Rng, RngExt};
use roce_layout::{Service, WorkOpcode};

const PORT: u16 = 18515;
const ITERATIONS: u64 = 8;
/// A LID, a QPN, a PSN and a GID in hexadecimal, with colons between them and a NUL after.
const INTRODUCTION_BYTES: usize = 52;
const DONE: &[u8] = b"done\0";
/// What the program's buffer starts with. It receives into that buffer, so from then on it echoes.
const FIRST_BYTE: u8 = 0x7b;
const INBOX: u64 = 32 << 10;

fn write(bench: &mut Bench, bytes: &[u8]) -> Step {
    let written = bench.stack.tcp().send_slice(bytes);
    bench.require(written == Ok(bytes.len()), || "the program closed its TCP connection early".to_owned())
}

fn read(bench: &mut Bench, length: usize) -> Step<Vec<u8>> {
    bench.wait_until("the program's message over TCP", |bench| Ok(bench.stack.tcp().recv_queue() >= length))?;
    let mut bytes = vec![0; length];
    _ = bench.stack.tcp().recv_slice(&mut bytes);
    Ok(bytes)
}

fn hear_introduction(bench: &mut Bench, verbs: &mut Verbs) -> Step {
    let text = String::from_utf8_lossy_owned(read(bench, INTRODUCTION_BYTES)?);
    let numbers = Vec::from_iter(text.split(':').map_while(|word| u32::from_str_radix(word, 16).ok()));
    let [_lid, qpn, psn] = numbers[..] else {
        return Err(bench.failure(format!("the program introduced itself as {text:?}")));
    };
    (verbs.ends[1].qpn, verbs.ends[1].psn) = (qpn, psn);
    verbs.create_qp(bench)
}

/// The `client` connects, and sends first.
pub(crate) fn play(bench: &mut Bench, client: Side) -> Step {
    let (case, mut verbs) = (bench.case, Verbs::new(bench)?);
    let (program, length, header) =
        if case.service == Service::Ud { ("ud_pingpong", 1001, 40) } else { ("rc_pingpong -m 1024", 3001, 0) };
    let server = if client == Side::Linux { case.network.address(Side::Nic).to_string() } else { String::new() };
    let command = format!("ibv_{program} -e -g {} -s {length} -n {ITERATIONS} {server}", bench.gid_index);
    let introduction = format!(
        "0000:{:06x}:{:06x}:{:032x}\0",
        verbs.ends[0].qpn,
        verbs.ends[0].psn,
        case.network.gid(Side::Nic).to_bits()
    );
    if client == Side::Linux {
        bench.stack.tcp().listen(PORT).expect("it is closed");
    }
    with_program(bench, &command, &format!("{ITERATIONS} iters in"), |bench| {
        if client == Side::Nic {
            let local_port = bench.rng.random_range(0xc000..=0xffff);
            bench.wait_until("a TCP connection to the program", |bench| Ok(bench.stack.connect(local_port, PORT)))?;
            write(bench, introduction.as_bytes())?;
        }
        hear_introduction(bench, &mut verbs)?;
        (0..ITERATIONS).try_for_each(|id| verbs.post_receive(bench, Side::Nic, id, INBOX, header + length))?;
        write(bench, if client == Side::Nic { DONE } else { introduction.as_bytes() })?;
        if client == Side::Linux {
            read(bench, DONE.len())?;
        }
        bench.stack.tcp().close();

        let source_qp = (header > 0).then_some(verbs.ends[1].qpn);
        let received = |id| Done {
            id,
            status: 0,
            received: Some(Received { length: header + length, source_qp, ..Received::default() }),
        };
        let mut payload = vec![FIRST_BYTE; length as usize];
        // As a server it first only receives, and at last only sends.
        let lag = u64::from(client == Side::Linux);
        for step in 0..ITERATIONS + lag {
            let mut expected = Vec::from_iter((step < ITERATIONS).then(|| received(step)));
            if step >= lag {
                bench.rng.fill_bytes(&mut payload);
                verbs.store(bench, Side::Nic, &payload)?;
                verbs.post(bench, Side::Nic, &[verbs.work(Side::Nic, step, WorkOpcode::Send, 0, length)])?;
                expected.push(Done { id: step, ..Done::default() });
            }
            verbs.expect(bench, Side::Nic, &expected)?;
            let is_echo = step == ITERATIONS
                || verbs.load(bench, Side::Nic)?[(INBOX + u64::from(header)) as usize..].starts_with(&payload);
            bench.require(is_echo, || format!("message {step} of the program is not what it was last sent"))?;
        }
        Ok(())
    })
}
