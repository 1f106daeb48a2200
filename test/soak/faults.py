"""The kinds of fault, and how often each comes."""
from api import CRD


class Faults:
    """Each fault gives False if it found nothing to strike, and is then tried again."""

    def __init__(self, cluster, operators, token, certificate, random):
        self.cluster, self.operators, self.random = cluster, operators, random
        self.token, self.certificate = token, certificate
        # In 1,000. Those that keep every operator from working for seconds are rare.
        self.weights = {
            self.reset: 230, self.truncate_reply: 170, self.truncate_request: 90, self.stall: 170,
            self.delay: 200, self.kill_operator: 30, self.stop_operator: 30, self.compact_etcd: 35,
            self.rotate_token: 15, self.rotate_certificates: 10, self.delete_crd: 12,
            self.restart_apiserver: 8}

    def plan(self, count):
        """That many faults, with each kind among them if there is room."""
        kinds = list(self.weights)
        rest = max(count - len(kinds), 0)
        plan = kinds + self.random.choices(kinds, self.weights.values(), k=rest)
        self.random.shuffle(plan)
        return plan[:count]

    def on_a_link(self, strike):
        link = self.random.choice(self.operators).link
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

    def restart_apiserver(self):
        self.cluster.restart_apiserver()
        return True
