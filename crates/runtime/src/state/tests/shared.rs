//! What can go wrong only with a store that is another process.

use std::sync::atomic::Ordering;

use toolkiln_base::Hasher;

use super::process::eventually;
use super::server::state_at;
use super::*;
use crate::budget::Exceeded;
use crate::state::shared::LEASE_LIFE;

fn is_refused(state: &State, proof: Proof) -> bool {
    state.admit::<()>(&claim("f", proof, NO_LIMIT), |_| panic!("it was let through")).is_err()
}

#[test]
fn a_spent_confirmation_does_not_return_with_an_older_snapshot() {
    let Some(mut server) = Server::start() else { return };
    let state = server.state();
    let answer = ask(&state, "asked");
    let [confirmed, later, denied] = ["confirmed", "later", "denied"].map(|it| enqueue(&state, it));
    assert!(rule(&state, &confirmed, Verdict::Confirm) && rule(&state, &denied, Verdict::Deny));
    state.keep_session("id", "who", Duration::MAX).unwrap();
    server.run::<()>("SAVE");
    state.keep_session("id", "", Duration::ZERO).unwrap();
    assert!(rule(&state, &later, Verdict::Confirm));
    for (fingerprint, proof) in
        [("asked", answer(true)), ("confirmed", queue()), ("later", queue())]
    {
        assert_eq!(admit(&state, fingerprint, proof), GRANTED);
    }
    server.kill();
    server.revive();

    assert_eq!(state.session("id").unwrap(), None);
    assert!(waiting(&state).is_empty() && !rule(&state, &later, Verdict::Confirm));
    assert!(matches!(admit(&state, "asked", answer(true)), Admission::Ask { .. }));
    assert_ne!(enqueue(&server.state(), "confirmed"), confirmed);
    assert!(matches!(admit(&state, "denied", queue()), Admission::Declined { .. }));
}

#[test]
fn a_server_that_was_demoted_and_promoted_voids_its_confirmations() {
    let Some((server, other)) = Server::start().zip(Server::start()) else { return };
    let state = server.state();
    let answer = ask(&state, "f");
    // The other never syncs, so all that this one holds is still there afterwards.
    other.run::<()>("CONFIG SET requirepass made-up");
    server.run::<()>(&format!("REPLICAOF {}", other.url()["redis://".len()..].replace(':', " ")));
    assert!(is_refused(&state, answer(true)) && state.check().is_err());
    server.run::<()>("REPLICAOF NO ONE");
    assert!(matches!(admit(&state, "f", answer(true)), Admission::Ask { .. }));
}

#[test]
fn a_commit_whose_answer_is_lost_sends_nothing_and_is_not_repeated() {
    let Some(server) = Server::start() else { return };
    let (state, loses) = server.lossy_state();
    let answer = ask(&state, "f");
    for proof in [answer(true), Proof::NotNeeded] {
        loses.store(true, Ordering::SeqCst);
        assert!(is_refused(&state, proof));
        eventually(|| state.check().is_ok());
    }
    assert!(matches!(admit(&state, "f", answer(true)), Admission::Ask { .. }));
    let budget = Budget { per_day: Some(3), ..NO_LIMIT };
    let granted = [(); 2].map(|()| within(budget, &state, "f", Proof::NotNeeded) == GRANTED);
    assert_eq!(granted, [true, false]);
}

#[test]
fn service_resumes_after_the_store_was_down_or_hung_or_full() {
    let Some(mut server) = Server::start() else { return };
    let state = server.state();
    let resumes = || {
        eventually(|| state.check().is_ok());
        assert_eq!(admit(&state, "f", Proof::NotNeeded), GRANTED);
    };
    resumes();
    server.kill();
    assert!(is_refused(&state, Proof::NotNeeded) && state.waiting().is_err());
    server.revive();
    resumes();

    server.run::<()>("CLIENT PAUSE 600000 WRITE");
    assert!(matches!(state.check(), Err(StateError::Silent)));
    // The second does not wait to find that out again.
    assert!(matches!(state.check(), Err(StateError::Unreachable(_))));
    server.run::<()>("CLIENT UNPAUSE");
    resumes();

    server.run::<()>("CONFIG SET maxmemory 1");
    assert!(is_refused(&state, Proof::NotNeeded) && state.check().is_err());
    server.run::<()>("CONFIG SET maxmemory 0");
    resumes();
}

#[test]
fn another_version_and_a_wrong_password_are_named() {
    let Some(server) = Server::start() else { return };
    server.run::<()>("ACL SETUSER app on >right ~toolkiln:* +@all");
    let login = |password| state_at(server.url().replace("//", &format!("//app:{password}@")));
    assert_eq!(admit(&login("right"), "f", Proof::NotNeeded), GRANTED);
    let words = format!("{} {}", login("made-up"), login("made-up").check().unwrap_err());
    assert!(
        words.contains("refused the user, the password") && !words.contains("made-up"),
        "{words}"
    );
    server.run::<()>("SET toolkiln:version 2");
    assert!(matches!(server.state().check(), Err(StateError::Version { found: 2, .. })));
}

fn lease(ahead: Millis) -> Lease {
    let mut lease = Lease::new("a".into());
    lease.ahead = ahead;
    lease
}

#[test]
fn a_place_is_held_until_it_is_given_back_or_its_lease_ends() {
    let Some(server) = Server::start() else { return };
    let (state, budget) = (server.state(), Budget { concurrent: Some(1), ..NO_LIMIT });
    let shared = state.shared().unwrap();
    let take = |lease: &Lease| shared.take(lease, budget).unwrap();
    let mut first = lease(0);
    assert_eq!([&first, &first, &lease(0)].map(take), [Ok(()), Ok(()), Err(Exceeded::at_once(1))]);
    first.ahead = LEASE_LIFE;
    shared.renew(&first).unwrap();
    assert!(take(&lease(LEASE_LIFE)).is_err());
    let second = lease(2 * LEASE_LIFE);
    assert!(take(&second).is_ok());
    shared.give_back(&second).unwrap();
    assert!(take(&lease(2 * LEASE_LIFE)).is_ok());
}

#[test]
fn reads_have_the_same_windows_across_replicas() {
    let Some(server) = Server::start() else { return };
    let taken = |budget, ahead| {
        race(&|| server.state(), 4, |it| {
            it.shared().unwrap().take(&lease(ahead), budget).unwrap().is_ok()
        })
    };
    let budget = Budget { per_minute: Some(2), per_day: Some(3), concurrent: None };
    assert_eq!([0, MINUTE, 2 * MINUTE, DAY + 2 * MINUTE].map(|at| taken(budget, at)), [2, 1, 0, 2]);
    assert_eq!(taken(Budget { per_minute: Some(0), ..NO_LIMIT }, 3 * DAY), 0);
}

#[test]
fn all_but_the_version_and_the_history_expires() {
    let Some(server) = Server::start() else { return };
    let state = server.state();
    assert_eq!(admit(&state, "f", ask(&state, "f")(true)), GRANTED);
    let (_, id, _) = (ask(&state, "g"), enqueue(&state, "h"), enqueue(&state, "i"));
    assert!(rule(&state, &id, Verdict::Deny));
    let budget = Budget { per_minute: Some(1), ..NO_LIMIT };
    state.shared().unwrap().take(&Lease::new("b".into()), budget).unwrap().unwrap();
    let mut lasting: Vec<String> = server.run("KEYS *");
    lasting.retain(|key| server.run::<i64>(&format!("PTTL {key}")) == -1);
    lasting.sort();
    assert_eq!(lasting, ["toolkiln:history", "toolkiln:version"]);
}

/// The names in the sample that depend on the run of the server, as version 1 makes them.
fn names_of_this_run(server: &Server) -> [(&'static str, String); 3] {
    let info: redis::InfoDict = server.run("INFO");
    let [process, line] = ["run_id", "master_replid"].map(|it| info.get::<String>(it).unwrap());
    let (run, hashed) =
        (format!("{process} {line}"), |it: &str| Hasher::default().text(it).finish());
    let (waiting, session) = (hashed(&run), hashed(&format!("{run} sample")));
    [("$RUN", run), ("$WAITING", waiting.to_string()), ("$SESSION", session.to_string())]
}

#[test]
fn what_version_1_stored_is_all_there() {
    let Some(server) = Server::start() else { return };
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/../../samples/v1/state/redis.jsonl");
    let sample = std::fs::read_to_string(sample).unwrap();
    let names = names_of_this_run(&server).into_iter();
    let mut connection = redis::Client::open(server.url()).unwrap().get_connection().unwrap();
    for line in names.fold(sample, |text, (name, value)| text.replace(name, &value)).lines() {
        let words: Vec<String> = serde_json::from_str(line).unwrap();
        redis::Cmd::new().arg(words).exec(&mut connection).unwrap();
    }
    let state = server.state();
    let [call] = &state.waiting().unwrap()[..] else { panic!("one call waits") };
    assert_eq!((call.request.as_str(), state.history().unwrap().len()), ("POST /notes", 2));
    assert_eq!(state.session("sample").unwrap().as_deref(), Some("signed in"));
    assert!(matches!(admit(&state, "waits", queue()), Admission::Pending { new: None, .. }));
    assert!(matches!(admit(&state, "denied", queue()), Admission::Declined { .. }));
    let budget = Budget { per_day: Some(1), ..NO_LIMIT };
    assert_ne!(within(budget, &state, "f", Proof::NotNeeded), GRANTED);
    assert_eq!(admit(&state, "confirmed", queue()), GRANTED);
    let answer = Proof::Answer {
        ticket: "539a97f60a998aa430c73ae28ed30f6ddad38559da147b1031de6f584a84b5a9".into(),
        yes: true,
        by: "p".into(),
    };
    assert_eq!(admit(&state, "asked", answer), GRANTED);
}
