//! DCQCN's fixed point, against its formulas in real numbers.

use roce_layout::{QpConfig, QpState, Settings, Status, WorkOpcode, WorkRequest};
use roce_transport::{ALPHA_ONE, Clock, FULL_RATE, Qp, rate_of};

struct Flow {
    qp: Qp,
    settings: Settings,
    cycle: u64,
}

impl Flow {
    fn new(settings: Settings) -> Self {
        let mut qp = Qp { config: QpConfig { mtu_log: 12, ..Default::default() }, ..Default::default() };
        qp.shared.state = QpState::Rts;
        Self { qp, settings, cycle: 0 }
    }

    fn clock(&self) -> Clock {
        Clock::after(self.cycle, &self.settings)
    }

    fn cnps(&mut self, count: u32) {
        (0..count).for_each(|_| self.qp.cut_rate(self.clock(), &self.settings));
    }

    /// Nothing touches the QP meanwhile. Gives the steps that it then takes to catch up.
    fn wait(&mut self, ticks: u64) -> u32 {
        self.cycle += ticks * u64::from(self.settings.tick_cycles);
        let mut steps = 0;
        while self.qp.rate_is_behind(self.clock(), &self.settings) {
            self.qp.recover_rate(self.clock(), &self.settings);
            steps += 1;
        }
        steps
    }

    /// Gives the bytes that the wire carried, and the ticks to wait.
    fn send(&mut self) -> (u32, Option<u64>) {
        let work = WorkRequest { opcode: WorkOpcode::Write as u8, length: 1 << 30, ..Default::default() };
        let segment = self.qp.send(0, &work, Status::Success, true, self.clock());
        let bytes = segment.map_or(0, |segment| segment.wire_bytes(&self.qp.config));
        self.qp.pace(bytes, self.clock());
        self.qp.count_sent(bytes);
        (bytes, self.qp.pacing_ticks(&self.settings))
    }

    fn fill_byte_counter(&mut self) {
        while self.qp.shared.rate_bytes < self.settings.recovery_bytes {
            self.cycle += 16;
            self.send();
        }
        self.qp.recover_rate(self.clock(), &self.settings);
    }

    #[track_caller]
    fn assert_rates(&self, current: f64, target: f64) {
        let rates = [self.qp.shared.rate_current, self.qp.shared.rate_target].map(share);
        assert!((rates[0] - current).abs() + (rates[1] - target).abs() < 1e-4, "{rates:?} for {current}, {target}");
    }

    #[track_caller]
    fn assert_alpha(&self, expected: f64) {
        let alpha = f64::from(self.qp.shared.alpha) / f64::from(ALPHA_ONE);
        assert!((alpha - expected).abs() < 2e-3, "{alpha} for {expected}");
    }
}

fn share(rate: u32) -> f64 {
    f64::from(rate) / f64::from(FULL_RATE)
}

/// α stays at one half, so each cut leaves three quarters.
fn steady() -> Settings {
    Settings { initial_alpha: 512, alpha_gain: 0, ..Settings::default() }
}

#[test]
fn a_cnp_cuts_by_half_of_alpha_and_then_raises_alpha() {
    let mut flow = Flow::new(Settings { initial_alpha: 256, alpha_gain: 64, ..Settings::default() });
    let (mut current, mut alpha, g) = (1.0, 0.25, 1.0 / 16.0);
    for _ in 0..12 {
        flow.cnps(1);
        flow.assert_rates(current * (1.0 - alpha / 2.0), current);
        (current, alpha) = (current * (1.0 - alpha / 2.0), (1.0 - g) * alpha + g);
        flow.assert_alpha(alpha);
    }
    flow.cnps(100);
    assert_eq!(flow.qp.shared.rate_current, flow.settings.min_rate);
}

#[test]
fn alpha_decays_once_a_period_unless_a_cnp_restarts_it() {
    let mut flow = Flow::new(Settings { alpha_period: 10, ..Settings::default() });
    for _ in 0..5 {
        flow.cnps(1);
        assert_eq!(flow.wait(9), 0);
    }
    flow.assert_alpha(1.0);
    assert_eq!(flow.wait(1 + 99 * 10), 100);
    flow.assert_alpha((1.0 - 1.0 / 256.0f64).powi(100));
}

#[test]
fn recovery_is_fast_then_additive_then_hyper() {
    let (rai, rhai) = (0.002, 0.01);
    let (additive_increase, hyper_increase) = (rate_of(rai), rate_of(rhai));
    let settings = Settings { additive_increase, hyper_increase, recovery_bytes: 5000, rate_recovery: 900, ..steady() };
    let mut flow = Flow::new(settings);
    flow.cnps(4);
    let (mut current, mut target) = (0.75f64.powi(4), 0.75f64.powi(3));
    let timer = [0.0, 0.0, 0.0, 0.0, rai, rai].map(|step| (true, step));
    let bytes = [rai, rai, rai, rai, rhai, 2.0 * rhai, 2.0 * rhai].map(|step| (false, step));
    for (by_timer, step) in timer.into_iter().chain(bytes).chain([(true, 3.0 * rhai)]) {
        if by_timer {
            flow.wait(900);
        } else {
            flow.fill_byte_counter();
        }
        target += step;
        current = (current + target) / 2.0;
        flow.assert_rates(current, target);
    }
    flow.cnps(1);
    flow.wait(900);
    flow.assert_rates(current * (0.75 + 1.0) / 2.0, current);
}

#[test]
fn cuts_may_be_spaced_and_leave_the_target_until_the_rate_has_risen() {
    let mut flow = Flow::new(Settings { cut_interval: 4, clamp_target: false, ..steady() });
    for ticks in [3, 1, 55] {
        flow.cnps(1);
        flow.wait(ticks);
    }
    let risen = (0.75 * 0.75 + 1.0) / 2.0;
    flow.assert_rates(risen, 1.0);
    flow.cnps(1);
    flow.assert_rates(0.75 * risen, risen);
}

#[test]
fn a_qp_left_alone_catches_up_to_the_same_state_even_across_the_wrap() {
    let [mut watched, mut alone] = [(); 2].map(|()| Flow::new(Settings::default()));
    for flow in [&mut watched, &mut alone] {
        flow.wait((1 << 24) - 1000);
        flow.cnps(8);
    }
    assert_eq!((0..5500).map(|_| watched.wait(1)).sum::<u32>(), 100);
    assert_eq!((alone.wait(5500), alone.qp), (100, watched.qp));
}

#[test]
fn reaching_the_full_rate_or_long_idleness_ends_the_limit() {
    let fresh = Flow::new(Settings::default()).qp;
    for (cnps, periods, steps) in [(1, 30, 20), (8, 1024, 1)] {
        let mut flow = Flow::new(Settings::default());
        flow.cnps(cnps);
        assert_eq!((flow.wait(55 * periods), flow.qp), (steps, fresh));
    }
}

#[test]
fn a_qp_that_sleeps_as_long_as_it_is_told_gets_its_rate() {
    for rate in [0.6, 0.3, 1.0 / 37.0, 0.001] {
        let mut flow = Flow::new(Settings { min_rate: rate_of(rate), ..Settings::default() });
        flow.cnps(20);
        let mut sent = 0;
        while sent < 8 << 20 {
            let (bytes, ticks) = flow.send();
            sent += bytes;
            flow.cycle += ticks.map_or(1, |ticks| ticks.max(1) * 256);
        }
        let achieved = f64::from(sent) / (50.0 * flow.cycle as f64);
        assert!((achieved / rate - 1.0).abs() < 0.005, "{achieved} for {rate}");
    }
}
