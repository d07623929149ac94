//! The strategies, on the model alone.

use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};
use proptest::{prop_assert, prop_assert_eq};
use roce_fuzz::{Campaign, operations, retries, scenarios, settle, simpler, to_toml};
use roce_harness::scenario::Op;
use roce_harness::{Report, RunOptions, Scenario, run_models};

fn runner(cases: u32) -> TestRunner {
    TestRunner::new(Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })
}

#[test]
fn every_scenario_is_settled_and_survives_its_file() {
    let property = |scenario: Scenario| {
        prop_assert_eq!(&Scenario::parse("", &to_toml(&scenario))?, &scenario);
        prop_assert_eq!(settle(scenario.clone()), Some(scenario));
        Ok(())
    };
    runner(200).run(&scenarios(), property).unwrap();
}

#[test]
fn the_model_passes_every_case() {
    let campaign = Campaign::new(7);
    for case in (0..1000).map(|number| campaign.case(number, &Default::default())) {
        let report = run_models(Default::default(), &case, &RunOptions::default()).unwrap();
        assert_eq!(report.failure, None, "{}", to_toml(&case));
    }
}

#[test]
fn a_broken_property_shrinks_to_its_cause() {
    let property = |scenario: Scenario| {
        prop_assert!(!scenario.traffic().any(|traffic| traffic.ops.contains(&Op::Read) && traffic.size.max() > 1000));
        Ok(())
    };
    let Err(TestError::Fail(_, least)) = runner(200).run(&scenarios(), property) else { panic!("nothing failed") };
    assert_eq!(operations(&least), 1);
    assert_eq!(
        to_toml(&Scenario { seed_offset: 0, ..least }),
        "[[qps]]\n\n[[qps.traffic]]\nops = [\"read\"]\nsize = 1001\n"
    );
}

#[test]
fn every_step_of_shrinking_is_a_valid_scenario() {
    let campaign = Campaign::new(3);
    for case in (0..12).map(|number| campaign.case(number, &Default::default())) {
        let steps = Vec::from_iter(simpler(&case).chain(retries(&case).take(20)));
        assert!(steps.len() > 3);
        assert!(steps.iter().all(|step| step.validate().is_ok() && operations(step) <= operations(&case)));
    }
}

#[test]
fn a_case_that_reaches_nothing_new_is_not_kept() {
    let mut campaign = Campaign::new(1);
    assert!(!campaign.learn(&campaign.case(0, &Default::default()), &Report::default()));
    assert_eq!(campaign.corpus_size(), 0);
}

#[test]
fn settling_gives_up_only_what_does_not_suit() {
    let sound = Scenario::parse("", "[[qps]]\nmtu = 256\n[[qps.traffic]]\nops = ['fetch_add']").unwrap();
    let mut scenario = sound.clone();
    (scenario.qps[0].qp1, scenario.qps[0].ack_interval) = (true, 256.into());
    assert_eq!(settle(scenario), Some(sound));
    assert_eq!(settle(Scenario::default()), None);
}
