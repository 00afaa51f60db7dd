"""What the clients that make up the load have in common."""

import time


def activity(weight):
    """Marks a method as one of the things that a client does, and says how often."""

    def mark(method):
        method.weight = weight
        return method

    return mark


class Client:
    """It does one thing at a time, so it knows what each answer has to be."""

    def __init__(self, rig, random):
        self.rig = rig
        self.daemon = rig.daemon
        self.ledger = rig.ledger
        self.random = random

    def choose_activity(self):
        methods = [each for each in vars(type(self)).values() if hasattr(each, "weight")]
        [method] = self.random.choices(methods, [each.weight for each in methods])
        return getattr(self, method.__name__)

    def dawdle(self):
        time.sleep(self.random.uniform(0, 0.08))

    def mend(self):
        """Once the daemon has recovered, finish what the fault has cut short."""

    def rest(self):
        """Let go of all that it keeps from one fault to the next."""

    def close(self):
        """The same, for when the daemon may no longer answer."""
