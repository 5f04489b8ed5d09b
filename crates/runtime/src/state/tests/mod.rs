//! What holds of every store. The shared one is tested when `TOOLKILN_TEST_REDIS` names a server program.

mod process;
mod server;
mod shared;

use std::time::Duration;

use toolkiln_base::{Budget, Risk};

use self::process::Server;
use super::admit::{ASKED_LIFE, QUEUED_LIFE, ROOM_FOR_ALL, ROOM_FOR_ONE};
use super::ledger::MAX_HISTORY;
use super::*;
use crate::budget::{DAY, MINUTE};

const GRANTED: Admission<()> = Admission::Granted(());
const NO_LIMIT: Budget = Budget { per_minute: None, per_day: None, concurrent: None };

/// `test` is given a way to open the store, as another process would.
fn in_each_store(test: impl Fn(&dyn Fn() -> State)) {
    let folder = tempfile::tempdir().unwrap();
    test(&|| State::new(folder.path().into()));
    if let Some(server) = Server::start() {
        test(&|| server.state());
    }
}

fn claim(fingerprint: &str, proof: Proof, budget: Budget) -> Claim {
    Claim { fingerprint: fingerprint.into(), account: "a".into(), budget, proof }
}

#[track_caller]
fn within(budget: Budget, state: &State, fingerprint: &str, proof: Proof) -> Admission<()> {
    state.admit(&claim(fingerprint, proof, budget), |_| Ok(())).unwrap()
}

#[track_caller]
fn admit(state: &State, fingerprint: &str, proof: Proof) -> Admission<()> {
    within(NO_LIMIT, state, fingerprint, proof)
}

fn ask(state: &State, fingerprint: &str) -> impl Fn(bool) -> Proof + use<> {
    let Admission::Ask { ticket } = admit(state, fingerprint, Proof::CanAsk) else {
        panic!("nobody was asked")
    };
    move |yes| Proof::Answer { ticket: ticket.clone(), yes, by: "p".into() }
}

fn queue() -> Proof {
    Proof::Queue(Box::new(QueuedCall {
        id: String::new(),
        service: "Notes".into(),
        tool: "create_note".to_owned().try_into().unwrap(),
        risk: Risk::Write,
        caller: "agent".into(),
        asked_at: "then".into(),
        request: "POST /notes".into(),
        approvers: None,
    }))
}

#[track_caller]
fn enqueue(state: &State, fingerprint: &str) -> String {
    match admit(state, fingerprint, queue()) {
        Admission::Pending { id, new: Some(_) } => id,
        other => panic!("it was not queued anew: {other:?}"),
    }
}

fn rule(state: &State, id: &str, verdict: Verdict) -> bool {
    state.decide(id, Ruling { verdict, by: "operator".into(), reason: Some("why".into()) }).unwrap()
}

fn waiting(state: &State) -> Vec<String> {
    state.waiting().unwrap().into_iter().map(|call| call.id).collect()
}

/// How many of `tries` attempts on each of three processes succeed, all at once.
fn race(open: &dyn Fn() -> State, tries: usize, wins: impl Fn(&State) -> bool + Sync) -> usize {
    let (states, wins) = ([open(), open(), open()], &wins);
    std::thread::scope(|scope| {
        let runner = |state| scope.spawn(move || (0..tries).filter(|_| wins(state)).count());
        states.each_ref().map(runner).into_iter().map(|it| it.join().unwrap()).sum()
    })
}

#[test]
fn a_ticket_is_for_one_answer_about_one_call_and_expires() {
    in_each_store(|open| {
        let mut state = open();
        let is_asked = |state: &State, fingerprint, proof| {
            matches!(admit(state, fingerprint, proof), Admission::Ask { .. })
        };
        let [used, declined, late] = [(); 3].map(|()| ask(&state, "f"));
        assert!(is_asked(&state, "other", used(true)));
        assert_eq!(admit(&open(), "f", used(true)), GRANTED);
        assert!(matches!(admit(&state, "f", declined(false)), Admission::Declined { .. }));
        assert!(is_asked(&state, "f", used(true)) && is_asked(&state, "f", declined(true)));
        let id = enqueue(&state, "q");
        assert!(is_asked(&state, "q", Proof::Answer { ticket: id, yes: true, by: "p".into() }));
        state.ahead = ASKED_LIFE;
        assert!(is_asked(&state, "f", late(true)));
    });
}

#[test]
fn a_refused_call_keeps_its_confirmation_and_its_budget() {
    in_each_store(|open| {
        let (mut state, budget) = (open(), Budget { per_minute: Some(1), ..NO_LIMIT });
        let answer = ask(&state, "f");
        assert!(rule(&state, &enqueue(&state, "g"), Verdict::Confirm));
        for claim in [claim("f", answer(true), budget), claim("g", queue(), budget)] {
            assert!(state.admit::<()>(&claim, |_| Err(io::Error::other("disk full"))).is_err());
        }
        assert_eq!(within(budget, &state, "f", answer(true)), GRANTED);
        assert!(matches!(within(budget, &state, "g", queue()), Admission::OverBudget(_)));
        state.ahead = MINUTE;
        assert_eq!(within(budget, &state, "g", queue()), GRANTED);
    });
}

#[test]
fn both_windows_slide() {
    in_each_store(|open| {
        let budget = Budget { per_minute: Some(2), per_day: Some(3), concurrent: None };
        let granted = |ahead| {
            let state = State { ahead, ..open() };
            (0..4).filter(|_| within(budget, &state, "f", Proof::NotNeeded) == GRANTED).count()
        };
        assert_eq!([0, MINUTE, 2 * MINUTE, DAY + 2 * MINUTE].map(granted), [2, 1, 0, 2]);
    });
}

#[test]
fn processes_that_race_spend_a_budget_and_a_confirmation_exactly() {
    in_each_store(|open| {
        let (state, budget) = (open(), Budget { per_day: Some(40), ..NO_LIMIT });
        assert_eq!(race(open, 30, |it| within(budget, it, "f", Proof::NotNeeded) == GRANTED), 40);
        let answer = ask(&state, "f");
        assert_eq!(race(open, 5, |it| admit(it, "f", answer(true)) == GRANTED), 1);
        assert!(rule(&state, &enqueue(&state, "g"), Verdict::Confirm));
        assert_eq!(race(open, 5, |it| admit(it, "g", queue()) == GRANTED), 1);
        assert_eq!(waiting(&state).len(), 1);
    });
}

#[test]
fn a_queued_call_waits_and_is_ruled_on_and_remembered() {
    in_each_store(|open| {
        let (mut agent, operator) = (open(), open());
        let [a, b, c] = ["a", "b", "c"].map(|fingerprint| enqueue(&agent, fingerprint));
        assert_eq!(admit(&agent, "a", queue()), Admission::Pending { id: a.clone(), new: None });
        assert_eq!(waiting(&operator), [&*a, &b, &c]);
        assert!(rule(&operator, &a, Verdict::Confirm) && rule(&operator, &b, Verdict::Confirm));
        assert!(operator.find(&b).unwrap().is_some() && rule(&operator, &b, Verdict::Deny));
        assert_eq!(waiting(&operator), [&*c]);

        let by = agent.admit(&claim("a", queue(), NO_LIMIT), Ok).unwrap();
        assert_eq!(by, Admission::Granted(Some("operator".into())));
        assert!(operator.find(&a).unwrap().is_none() && !rule(&operator, &a, Verdict::Confirm));
        let declined = Admission::Declined { by: "operator".into(), reason: Some("why".into()) };
        assert!(
            admit(&agent, "b", queue()) == declined
                && admit(&agent, "b", Proof::CanAsk) == declined
        );
        let history =
            agent.history().unwrap().into_iter().map(|it| (it.call.id, it.ruling.verdict));
        let ruled = [(b.clone(), Verdict::Deny), (b, Verdict::Confirm), (a, Verdict::Confirm)];
        assert_eq!(history.collect::<Vec<_>>(), ruled);

        agent.ahead = QUEUED_LIFE;
        assert!(waiting(&agent).is_empty() && !rule(&agent, &c, Verdict::Confirm));
        enqueue(&agent, "b");
    });
}

fn queued_by(caller: &str, bytes: usize) -> Proof {
    let Proof::Queue(call) = queue() else { panic!() };
    Proof::Queue(Box::new(QueuedCall {
        caller: caller.into(),
        request: "x".repeat(bytes),
        ..*call
    }))
}

#[test]
fn one_caller_cannot_fill_the_queue_or_the_history() {
    in_each_store(|open| {
        let state = open();
        let taken = |caller: &str, bytes, tries| {
            let add = |n| admit(&state, &format!("{caller} {n}"), queued_by(caller, bytes));
            (0..tries).map(add).filter(|it| *it != Admission::QueueFull).count()
        };
        assert_eq!(taken("large", ROOM_FOR_ONE.1 / 2, 3), 2);
        assert_eq!([taken("many", 1, 200), taken("other", 1, 1)], [ROOM_FOR_ONE.0, 1]);
        assert!(rule(&state, &waiting(&state)[0], Verdict::Deny));
        assert!(state.history().unwrap()[0].call.request.len() < 20_000);
    });
}

#[test]
fn a_call_that_is_both_queued_and_asked_runs_once_and_not_against_a_denial() {
    in_each_store(|open| {
        let state = open();
        let (answer, id) = (ask(&state, "f"), enqueue(&state, "f"));
        assert_eq!(admit(&state, "f", answer(true)), GRANTED);
        assert!(waiting(&state).is_empty() && !rule(&state, &id, Verdict::Confirm));

        let (answer, id) = (ask(&state, "g"), enqueue(&state, "g"));
        assert!(rule(&state, &id, Verdict::Deny));
        assert!(matches!(admit(&state, "g", answer(true)), Admission::Declined { .. }));

        let (answer, Proof::Queue(call)) = (ask(&state, "h"), queue()) else { panic!() };
        admit(
            &state,
            "h",
            Proof::Queue(Box::new(QueuedCall { approvers: Some("site".into()), ..*call })),
        );
        for proof in [answer(true), Proof::CanAsk] {
            assert!(matches!(admit(&state, "h", proof), Admission::Pending { .. }));
        }
    });
}

#[test]
fn the_queue_and_the_history_are_bounded() {
    in_each_store(|open| {
        let state = open();
        let add = |n: usize| {
            let proof = queued_by(&(n / ROOM_FOR_ONE.0).to_string(), 1);
            let Admission::Pending { id, .. } = admit(&state, &n.to_string(), proof) else {
                panic!()
            };
            id
        };
        let ids: Vec<_> = (0..ROOM_FOR_ALL.0).map(add).collect();
        assert_eq!(admit(&state, "more", queue()), Admission::QueueFull);
        assert!(ids[..=MAX_HISTORY as usize].iter().all(|id| rule(&state, id, Verdict::Deny)));
        let history = state.history().unwrap();
        assert_eq!(
            (history.len(), &history.last().unwrap().call.id),
            (MAX_HISTORY as usize, &ids[1])
        );
        enqueue(&state, "more");
    });
}

#[test]
fn under_four_eyes_an_approval_can_be_withdrawn_and_a_denial_cannot() {
    in_each_store(|open| {
        let (state, Proof::Queue(call)) = (open(), queue()) else { panic!() };
        let proof = Proof::Queue(Box::new(QueuedCall { approvers: Some("site".into()), ..*call }));
        let Admission::Pending { id, .. } = admit(&state, "f", proof) else { panic!() };
        let verdicts = [Verdict::Confirm, Verdict::Deny, Verdict::Confirm];
        assert_eq!(verdicts.map(|verdict| rule(&state, &id, verdict)), [true, true, false]);
    });
}

#[test]
fn a_session_is_found_by_another_process_until_it_is_ended() {
    in_each_store(|open| {
        open().keep_session("id", "who", Duration::MAX).unwrap();
        assert_eq!(
            ["id", "other"].map(|id| open().session(id).unwrap()),
            [Some("who".into()), None]
        );
        open().keep_session("id", "who", Duration::ZERO).unwrap();
        assert_eq!(open().session("id").unwrap(), None);
    });
}
