import os
import signal

import psutil

from proxy.rig import value_of
from support import posix_only


@posix_only
def test_ten_thousand_calls_with_upstreams_killed_get_one_reply_each_in_flat_memory(rig):
    mocks = {name: rig.mock(name) for name in "ab"}
    client = rig.start(mocks)
    process, sizes, failures = psutil.Process(client.process.pid), [], 0
    for batch in range(200):
        calls = {client.begin(f"{'ab'[n % 2]}/echo", {"n": n}): n for n in range(batch * 50, batch * 50 + 50)}
        if batch % 10 == 5:
            os.kill(mocks["ab"[batch // 10 % 2]].pids[-1], signal.SIGKILL)
        for number, n in calls.items():
            reply = client.reply(number)
            failures += bool(reply["result"].get("isError"))
            assert reply["result"].get("isError") or value_of(reply) == {"n": n}
        sizes.append((process.memory_info().rss, process.num_fds(), len(process.children())))
    answered = [message["id"] for message in client.heard if "method" not in message]
    assert len(answered) == len(set(answered)) == 10_001  # with the handshake
    received = [call["arguments"]["n"] for mock in mocks.values() for call in mock.calls]
    assert len(received) == len(set(received))
    assert failures <= 20 * 25  # at most the killed server's share of each such batch
    (early_memory, early_files, _), (memory, files, children) = sizes[49], sizes[-1]
    assert memory < early_memory + 10_000_000
    assert files <= early_files + 3 and children <= 3
