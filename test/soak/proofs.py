"""Every soak shows that its checks can fail, by causing what each looks for."""
import base64
import os
import socket
from contextlib import ExitStack

import checks
from api import MIRROR, SECRET
from convergence import unconverged
from waiting import PATIENCE, wait_until_none


def expect_report(check, *words):
    def unreported():
        report = "\n".join(check())
        return [f"no line has {word!r}" for word in words if word not in report]
    wait_until_none(unreported, "a check to notice what was broken for it")


def prove_state_checks(tenant, mirror_operator):
    """The tenant is full and has converged. Its operator is cut off for a moment."""
    mirror_operator.link.stall(PATIENCE)
    tenant.write_secret("secrets-0")
    tenant.api.delete(MIRROR, tenant.name, "secretmirrors-1")
    expect_report(lambda: checks.stale_caches(tenant.api, mirror_operator), "/secrets-0 as")
    expect_report(lambda: unconverged(tenant), "/secrets-0: data is")
    expect_report(lambda: checks.stuck_finalizers(tenant), "/secretmirrors-1 waits")
    mirror_operator.link.heal()


def prove_usage_checks(tenant, mirror_operator, baseline):
    """The operator is given Secrets to hold, and idle clients to serve."""
    for number in range(3):
        data = base64.b64encode(os.urandom(checks.HEAP_ALLOWANCE // 2)).decode()
        tenant.api.apply(SECRET, tenant.name, f"ballast-{number}", data={"key": data})
    with ExitStack() as clients:
        for _ in range(20):
            clients.enter_context(socket.create_connection(("127.0.0.1", mirror_operator.port())))
        expect_report(lambda: checks.excess_usage(mirror_operator, baseline), *baseline)
