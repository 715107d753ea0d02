"""The broker that other tests rely on, seen by an outside client."""

import subprocess

import psutil
import pytest

from broker import Broker, BrokerError
from e2e.harness import PATIENCE, is_alive


def kcat(address, *arguments, stdin=""):
    command = ["kcat", "-q", "-b", address, "-t", "topic", *arguments]
    options = {"input": stdin, "text": True, "timeout": PATIENCE}
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, **options).stdout


def test_data_and_addresses_outlast_a_restart(tmp_path):
    with Broker(tmp_path / "é \\ x", secure=True) as broker:
        kcat(broker.address, "-P", stdin="a\nb\n")
        broker.restart()
        login = [f"-X{key}={value}" for key, value in broker.secure_properties.items()]
        assert kcat(broker.secure_address, "-C", "-e", *login) == "a\nb\n"
        pid = broker.pid
        assert {each.laddr.ip for each in psutil.Process(pid).net_connections()} == {"127.0.0.1"}
    assert not is_alive(pid)


def test_a_broker_that_cannot_start_says_why(tmp_path):
    broker = Broker(tmp_path, settings={"num.io.threads": "many"})
    with pytest.raises(BrokerError, match=r"num\.io\.threads"), broker:
        pass
