import json
import os
import socket
import subprocess

import psutil
import pytest

from harness.processes import fourtell, free_port, stack, wait_for


def all_gone(processes):
    def gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(gone, processes))


def test_the_printed_curl_line_works_and_sigterm_stops_everything(tmp_path):
    (home := tmp_path / "my home").mkdir()
    with stack(home, FOURTELL_API_KEY=None) as up:
        printed = up.log.read_text()
        line = next(line for line in printed.splitlines() if line.startswith("curl "))
        reply = subprocess.run(["sh", "-c", line], capture_output=True, check=True, env=os.environ | {"no_proxy": "*"})
        assert json.loads(reply.stdout)["action"] == "ACTION_APPROVE"
        assert (home / "api.key").read_text().strip() not in printed
        assert {(home / name).stat().st_mode & 0o077 for name in ("api.key", "hash.key", "fourtell.db")} == {0}

        children = psutil.Process(up.process.pid).children()
        assert {os.getpgid(child.pid) for child in children} == {os.getpgid(up.process.pid)}
        assert len(children) == 5
        listening = [link for child in children for link in child.net_connections() if link.status == "LISTEN"]
        assert {link.laddr.ip.removeprefix("::ffff:") for link in listening} == {"127.0.0.1"}
        up.process.terminate()
        assert up.process.wait(60) == 0
        assert all_gone(children)


def test_a_child_that_dies_is_named_and_takes_the_others_down(tmp_path):
    with stack(tmp_path) as up:
        children = psutil.Process(up.process.pid).children()
        next(child for child in children if "ponzi" in child.cmdline()).kill()
        assert up.process.wait(60) == 1
        assert "ponzi was killed by SIGKILL" in up.log.read_text()
        assert all_gone(children)


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux tells a child that its parent was killed")
def test_a_killed_parent_leaves_no_orphan(tmp_path):
    with stack(tmp_path) as up:
        children = psutil.Process(up.process.pid).children()
        up.process.kill()
        wait_for(lambda: all_gone(children), "the children to stop")


def test_a_busy_port_is_named(tmp_path):
    first = free_port(4)
    with socket.create_server(("127.0.0.1", first + 2)):
        done = fourtell("up", f"--port={free_port()}", f"--grpc-port={first}", home=tmp_path, check=False)
    assert done.returncode == 1
    assert f"port {first + 2} is in use" in done.stderr and "Traceback" not in done.stderr


def test_a_wrong_setting_is_named(tmp_path):
    done = fourtell("up", home=tmp_path, check=False, FOURTELL_TIMEOUT_SECONDS="soon")
    assert done.stderr.startswith("fourtell: FOURTELL_TIMEOUT_SECONDS: ")
