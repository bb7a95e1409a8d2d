"""One connection, where paho's own ways would fail it."""

import gc
import logging
import os
import resource
import threading
from contextlib import ExitStack, closing

import psutil
from running import eventually

from station.config.sections import MqttSettings
from station.uplink.broker import Broker, Post

HELLO = Post("stations/s1/events", "{}")


def client(url):
    settings = MqttSettings(url=url)
    return closing(Broker(settings, "test", lambda _: None, threading.Event()))


def test_a_server_with_a_thousand_files_open_still_reaches_the_broker(broker):
    with ExitStack() as stack:
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2048), limits[1]))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        for _ in range(1024):
            stack.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        connection = stack.enter_context(client(broker.url))
        connection.open(None, 1000)
        connection.publish(HELLO)
    assert eventually(lambda: broker.heard("events")) == [{}]


def test_a_closed_connection_leaves_no_socket_for_the_garbage_collector(broker):
    gc.collect()
    gc.disable()
    try:
        before = psutil.Process().num_fds()
        for _ in range(3):
            with client(broker.url) as connection:
                connection.open(None, 1000)
        assert psutil.Process().num_fds() <= before
    finally:
        gc.enable()


def test_a_quiet_connection_is_kept_alive(broker, caplog):
    caplog.set_level(logging.DEBUG, "paho")
    with client(broker.url) as connection:
        connection.open(None, 1000, keepalive_s=1)
        assert eventually(lambda: "Received PINGRESP" in caplog.text)
