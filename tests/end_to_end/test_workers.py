"""The long-running commands outlast a failover of the store."""

import itertools
from contextlib import ExitStack
from email.utils import formatdate

from harness.postgres import running_postgres, running_standby, url_of
from harness.processes import COMMAND, environment, fourtell, running, wait_while_alive
from tests.ponzi.anvil import running_anvil
from tests.support.web import rss, serving

# What grows while each one works.
PROGRESS = {
    "watch": "SELECT max(number) FROM ponzi_blocks",
    "adapt": "SELECT max(worker_time) FROM adaptation",
    "ingest": "SELECT count(*) FROM stories",
}


def test_watch_adapt_and_ingest_go_on_with_the_promoted_standby(tmp_path):
    numbers = itertools.count()

    def feed(_):
        number = next(numbers)
        return 200, {}, rss((f"Acme opens plant {number}", f"https://wire.example/{number}", formatdate(usegmt=True)))

    with ExitStack() as stack:
        primary = stack.enter_context(running_postgres())
        standby, anvil = stack.enter_context(running_standby(primary)), stack.enter_context(running_anvil())
        anvil.ask("evm_setIntervalMining", 1)
        variables = {
            "FOURTELL_DATABASE_URL": url_of("postgres", primary.port, standby.port),
            "FOURTELL_PONZI_NODES": f'{{"local": "{anvil.url}"}}',
            "FOURTELL_PONZI_POLL_SECONDS": 0.2,
        }
        fourtell("store", "migrate", home=tmp_path, **variables)
        options = {
            "watch": [],
            "adapt": ["--every=0.2"],
            "ingest": ["--every=0.2", "--rss", stack.enter_context(serving(feed))],
        }
        logs = {name: tmp_path / f"{name}.log" for name in options}
        workers = {
            name: stack.enter_context(running([*COMMAND, name, *own], environment(tmp_path, **variables), logs[name]))
            for name, own in options.items()
        }

        def wait_for_each(what, reached):
            for name, worker in workers.items():
                wait_while_alive(worker, logs[name], lambda name=name: reached(name), f"{name} to {what}")

        def progress(server, name):
            return server.execute(PROGRESS[name])[0][0]

        wait_for_each("start", lambda name: progress(primary, name))
        primary.crash()
        wait_for_each("meet the outage", lambda name: "read-only" in logs[name].read_text())
        before = {name: progress(standby, name) for name in workers}
        standby.promote()
        wait_for_each("go on", lambda name: progress(standby, name) > before[name])
