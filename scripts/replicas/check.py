"""Three replicas behind nginx keep one policy, whatever is killed."""

import json
import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TypeVar

from client import Client, body, outcome
from cluster import CALLERS, DAYS_AHEAD, PASSWORD, REPLICAS, Cluster, until
from tally import Tally

LEASE_SECONDS = 15
T = TypeVar("T")
tally = Tally("replicas")


def expect(claim: str, found: object, wanted: object) -> None:
    tally.judge(claim, [("the result", found, wanted)])


def at_once(count: int, work: Callable[[int], T]) -> list[T]:
    barrier = threading.Barrier(count)

    def run(n: int) -> T:
        barrier.wait()
        return work(n)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))


def resumes(cluster: Cluster) -> None:
    """Waits until each replica can ask a question, which takes the store and spends nothing."""
    clients = [cluster.client("caller0", at) for at in REPLICAS]
    until(
        lambda: all(it.attempt("delete_note", {"mark": "probe"}) == "asked" for it in clients),
        "service to resume",
    )


def budget(cluster: Cluster, tool: str) -> None:
    client = cluster.client("caller0")
    outcomes = Counter(at_once(1000, lambda n: client.attempt(tool, {"mark": f"{tool}-{n}"})))
    found = (outcomes, cluster.api.seen(tool).total())
    wanted = ({"ok": 100, "rate_limited": 900}, 100)
    expect(f"{tool}: a budget of 100 admits 100 of 1,000 calls at once", found, wanted)
    took_part = [any(it["tool"] == tool for it in cluster.audit(at, "caller0")) for at in REPLICAS]
    expect(f"{tool}: nginx spread them over all replicas", took_part, [True] * 3)


def clocks(cluster: Cluster) -> None:
    times = [datetime.fromisoformat(cluster.audit(at, "caller0")[0]["time"]) for at in REPLICAS]
    ahead = [round((it - datetime.now(UTC)) / timedelta(days=1)) for it in times]
    expect("the replicas' clocks are days apart throughout", ahead, DAYS_AHEAD)


def race(cluster: Cluster, mark: str, ticket: str | None) -> tuple[int, int]:
    """How many of 60 identical calls on all replicas succeed, and how many the API has seen."""
    clients = [cluster.client("caller1", at, can_ask=bool(ticket)) for at in REPLICAS]
    outcomes = at_once(60, lambda n: clients[n % 3].attempt("delete_note", {"mark": mark}, ticket))
    return outcomes.count("ok"), cluster.api.seen(mark).total()


def ask(cluster: Cluster, mark: str) -> str:
    return str(cluster.client("caller1").call("delete_note", {"mark": mark})["requestState"])


def queue_and_confirm(cluster: Cluster, mark: str) -> None:
    queued = cluster.client("caller1", can_ask=False).call("delete_note", {"mark": mark})
    front = f"http://127.0.0.1:{cluster.front}"
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"yes\n")
    subprocess.run(
        [cluster.toolkiln, "confirm", body(queued)["id"], "--server", front],
        env={"TOOLKILN_KEY": cluster.keys["approver"]},
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
        check=True,
        timeout=60,
    )
    os.close(keyboard)
    os.close(terminal)


def confirmations(cluster: Cluster) -> None:
    ticket = ask(cluster, "asked")
    queue_and_confirm(cluster, "queued")
    shutil.copytree(cluster.folder / "store", cluster.folder / "older")
    expect("a client's yes, raced on all three, runs once", race(cluster, "asked", ticket), (1, 1))
    expect("an operator's yes, raced likewise, runs once", race(cluster, "queued", None), (1, 1))
    waiting = json.loads(cluster.run("pending", "--format", "json"))["pending"]
    expect("the calls that lost wait as one", len(waiting), 1)
    for folder in ["older", "empty"]:
        cluster.kill("store")
        cluster.start_store(folder)
        resumes(cluster)
        again = [race(cluster, "asked", ticket), race(cluster, "queued", None)]
        expect(f"neither runs again when the store comes back {folder}", again, [(0, 1)] * 2)
    cluster.kill("store")
    cluster.start_store()
    resumes(cluster)


def handles(cluster: Cluster) -> None:
    first = body(cluster.client("caller2", 0).call("list_rows", {"mark": "rows"}))
    last = {"handle": first["handle"], "select": "[-1]"}
    read = [body(cluster.client("caller2", at).call("read_result", last)) for at in REPLICAS]
    expect("a kept reply is read on each replica", [it.get("body") for it in read], [19_999] * 3)
    others = {cluster.client("caller3", at).attempt("read_result", last) for at in REPLICAS}
    expect("and by no other caller", others, {"result_expired"})


def legacy(cluster: Cluster) -> None:
    def errand(n: int) -> tuple[list[str], int]:
        client = cluster.client(CALLERS[n])
        client.open_session()
        tools = ["list_rows", "delete_note", "list_rows"]
        return [client.attempt(it, {"mark": "legacy"}) for it in tools], len(client.questions)

    found, wanted = at_once(len(CALLERS), errand), [(["ok"] * 3, 1)] * len(CALLERS)
    expect("legacy sessions read, confirm and write through nginx", found, wanted)


def amid_writes(cluster: Cluster, name: str, callers: list[str], upset: Callable[[], None]) -> None:
    """Each caller makes 40 writes that are in flight during `upset`, then spends the rest."""
    api, outcomes = cluster.api, dict[str, str]()
    api.release.clear()
    upsetting = threading.Event()

    def write(caller: str, label: str) -> str:
        mark = f"{name}-{caller}-{label}"
        outcomes[mark] = cluster.client(caller).attempt("create_note", {"mark": mark})
        return outcomes[mark]

    def stream(caller: str) -> None:
        labels = map(str, range(100_000))
        for _ in range(10):
            write(caller, next(labels))
        upsetting.set()
        until(lambda: write(caller, next(labels)) == "rate_limited", "the budget to be spent")

    with ThreadPoolExecutor(41 * len(callers)) as pool:
        held = [pool.submit(write, caller, f"{n}held") for caller in callers for n in range(40)]
        until(lambda: api.seen(name).total() == len(held), "writes to be in flight")
        streams = [pool.submit(stream, caller) for caller in callers]
        upsetting.wait(60)
        upset()
        api.release.set()
        _ = [it.result() for it in held], [it.result() for it in streams]

    seen = api.seen(name)
    print(
        f"      {name}: the API saw {seen.total()}; callers saw {dict(Counter(outcomes.values()))}"
    )
    expect(f"{name}: no write is repeated", max(seen.values()), 1)
    told_wrongly = {
        mark: told
        for mark, told in outcomes.items()
        if told != "lost" and (told == "ok") != seen[mark]
    }
    expect(f"{name}: exactly the writes that were said to run did", told_wrongly, {})
    faults = {}
    for caller in callers:
        records = [it for at in REPLICAS for it in cluster.audit(at, caller)]
        written = Counter(it["outcome"] for it in records if it["tool"] == "create_note")
        sent = api.seen(f"{name}-{caller}-").total()
        # On each replica, one call may be cut between its commit and its request.
        if not (written["ok"] <= sent <= written["ok"] + written["sent"] <= 100 and sent >= 97):
            faults[caller] = (sent, written)
    expect(f"{name}: each write has its audit line, and each budget held", faults, {})


def killed_replica(cluster: Cluster) -> None:
    callers = CALLERS[4:8]
    amid_writes(cluster, "replica_killed", callers, lambda: cluster.kill("replica1"))
    cut = [it for caller in callers for it in cluster.audit(1, caller) if it["outcome"] == "sent"]
    expect("the killed replica's writes in flight are recorded as sent", bool(cut), True)
    cluster.start_replica(1)
    client = cluster.client("caller4", 1)
    found = client.attempt("create_note", {"mark": "restarted"})
    expect("it restarts into the budgets as they stand", found, "rate_limited")


def leases(cluster: Cluster) -> None:
    holder, other = cluster.client("caller3", 1), cluster.client("caller3", 2)
    payment = {"mark": "payment-held"}
    ticket = holder.call("pay_invoice", payment)["requestState"]
    cluster.api.release.clear()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(holder.attempt, "pay_invoice", payment, ticket)
        until(lambda: cluster.api.seen("payment"), "the payment to be in flight")
        time.sleep(LEASE_SECONDS + 1)
        found = other.attempt("pay_invoice", payment)
        cluster.kill("replica1")
    expect("a slow call keeps its place beyond one lease", found, "rate_limited")
    time.sleep(LEASE_SECONDS)
    expect("a killed replica's place comes free", other.attempt("pay_invoice", payment), "asked")
    cluster.api.release.set()
    cluster.start_replica(1)


def only_reads_run(cluster: Cluster, how: str) -> None:
    def both(client: Client) -> list[str]:
        return [
            client.attempt(tool, {"mark": f"{how}-{tool}"})
            for tool in ["create_note", "list_notes"]
        ]

    found = [both(cluster.client("caller2", at)) for at in REPLICAS]
    expect(f"with the store {how}, only reads run", found, [["store_unavailable", "ok"]] * 3)
    expect("and the API sees no write", cluster.api.seen(f"{how}-create").total(), 0)


def killed_store(cluster: Cluster) -> None:
    def restart() -> None:
        cluster.kill("store")
        only_reads_run(cluster, "killed")
        cluster.start_store()

    amid_writes(cluster, "store_killed", CALLERS[8:12], restart)


def hung_store(cluster: Cluster) -> None:
    def freeze() -> None:
        cluster.processes["store"].send_signal(signal.SIGSTOP)
        only_reads_run(cluster, "frozen")
        cluster.processes["store"].send_signal(signal.SIGCONT)

    resumes(cluster)
    amid_writes(cluster, "store_frozen", CALLERS[12:], freeze)
    resumes(cluster)
    after = [
        cluster.client("caller3", at).call("create_note", {"mark": "after"}) for at in REPLICAS
    ]
    expect("service resumes on each replica", list(map(outcome, after)), ["ok"] * 3)


def discretion(cluster: Cluster) -> None:
    files = [*cluster.folder.glob("replica*.log"), *cluster.folder.glob("audit*")]
    telling = [path.name for path in files if PASSWORD in path.read_text()]
    expect("no log or audit file holds the store's password", (len(files), telling), (6, []))
    log = (cluster.folder / "replica0.log").read_text()
    expect("the log tells of outages", ["store is down" in log, "store is back" in log], [True] * 2)


def main() -> int:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 16_384), most))
    with tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(Path(folder), *sys.argv[1:4])
        try:
            cluster.start()
            budget(cluster, "create_note")
            budget(cluster, "list_notes")
            clocks(cluster)
            confirmations(cluster)
            handles(cluster)
            legacy(cluster)
            killed_replica(cluster)
            leases(cluster)
            killed_store(cluster)
            hung_store(cluster)
            discretion(cluster)
        except Exception as error:
            expect("the check runs to its end", error, None)
        finally:
            cluster.stop()
    return tally.finish()


if __name__ == "__main__":
    sys.exit(main())
