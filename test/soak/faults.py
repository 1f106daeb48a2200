"""The kinds of fault, and how often each comes."""
import time

from api import CRD, LEASE, NAMESPACE
from operators import LEASE_NAMESPACE


class Faults:
    """Each fault gives False if it found nothing to strike, and is then tried again."""

    def __init__(self, cluster, operators, tenants, token, certificate, random):
        self.cluster, self.operators, self.random = cluster, operators, random
        self.token, self.certificate = token, certificate
        self.tenants = tenants
        self.members = [member for operator in operators for member in operator.members]
        # What ends each fault that lasts, and when.
        self.repairs = {}
        # In 1,000. Those that keep every operator from working for seconds are rare.
        self.weights = {
            self.reset: 200, self.truncate_reply: 150, self.truncate_request: 80, self.stall: 150,
            self.delay: 175, self.kill_operator: 30, self.stop_operator: 30, self.compact_etcd: 35,
            self.rotate_token: 15, self.rotate_certificates: 10, self.delete_crd: 12,
            self.delete_namespace: 8, self.withdraw_permissions: 10, self.cut_off_member: 20,
            self.remove_member: 15, self.add_member: 30, self.rotate_member_login: 15,
            self.delete_lease: 5, self.restart_apiserver: 6}
        if cluster.can_take_snapshots():
            self.weights[self.restore_etcd] = 4
        else:
            print("There is no etcdctl beside etcd, so etcd is never restored.", flush=True)

    def plan(self, count):
        """That many faults, with each kind among them if there is room."""
        kinds = list(self.weights)
        rest = max(count - len(kinds), 0)
        plan = kinds + self.random.choices(kinds, self.weights.values(), k=rest)
        self.random.shuffle(plan)
        return plan[:count]

    def repair_soon(self, subject, repair):
        self.repairs[subject] = (time.monotonic() + self.random.uniform(1, 5), repair)

    def repair(self, everything=False):
        for subject, (due, repair) in list(self.repairs.items()):
            if everything or due <= time.monotonic():
                repair()
                del self.repairs[subject]

    def on_a_link(self, strike):
        link = self.random.choice(self.random.choice(self.operators).links)
        return bool(link.connections) and strike(link) is not False

    def reset(self):
        return self.on_a_link(lambda link: link.reset())

    def truncate_reply(self):
        return self.on_a_link(lambda link: link.truncate(True, self.random.random()))

    def truncate_request(self):
        return self.on_a_link(lambda link: link.truncate(False, self.random.random()))

    def stall(self):
        # The longer ones outlast a Lease, and the wait for a ping's answer.
        seconds = self.random.choices([0.5, 2, 8, 50], [50, 37, 10, 3])[0]
        return self.on_a_link(lambda link: link.stall(seconds))

    def delay(self):
        return self.on_a_link(lambda link: link.delay(self.random.uniform(0.02, 0.5), 3))

    def victim(self):
        return self.random.choice([each for each in self.operators if not each.veteran])

    def kill_operator(self):
        victim = self.victim()
        victim.supervise()  # So that this hides no crash.
        victim.kill()
        victim.start()
        return True

    def stop_operator(self):
        return self.victim().terminate()

    def compact_etcd(self):
        self.cluster.compact()
        return True

    def rotate_token(self):
        self.token.rotate()
        return True

    def rotate_certificates(self):
        self.cluster.tool("renew")
        self.certificate.rotate()
        return True

    def delete_crd(self):
        """The steady changes put it back once it has gone."""
        self.cluster.api.delete(CRD, "", self.random.choice(list(self.cluster.crds)))
        return True

    def delete_lease(self):
        self.cluster.api.delete(LEASE, LEASE_NAMESPACE, self.victim().name)
        return True

    def restart_apiserver(self):
        self.cluster.restart_apiserver()
        return True

    def restore_etcd(self):
        """What is written in between is lost."""
        self.cluster.etcd_tool("snapshot")
        time.sleep(1)
        self.cluster.restore_snapshot()
        return True

    def delete_namespace(self):
        """The steady changes put it back once it has gone."""
        tenant = self.random.choice(self.tenants)
        tenant.api.delete(NAMESPACE, "", self.random.choice(tenant.namespaces))
        return True

    def withdraw_permissions(self):
        login = self.random.choice([self.token, self.certificate])
        self.repair_soon(login, lambda: login.permit(True))
        login.permit(False)
        # A watch that is open outlasts its permission.
        self.random.choice([each for each in self.operators if each.login is login]).link.reset()
        return True

    def cut_off_member(self):
        link = self.random.choice(self.members).link
        link.down = True
        link.reset()
        self.repair_soon(link, lambda: setattr(link, "down", False))
        return True

    def remove_member(self):
        """It stays away until it is added, or the round ends."""
        self.random.choice(self.members).leave()
        return True

    def add_member(self):
        """With none away, one leaves and joins at once."""
        away = [member for member in self.members if not member.joined]
        member = self.random.choice(away or self.members)
        member.leave()
        member.join()
        return True

    def rotate_member_login(self):
        member = self.random.choice([member for member in self.members if member.token])
        member.token.rotate()
        member.join()
        return True
