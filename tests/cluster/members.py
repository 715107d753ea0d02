"""The members of one cluster, each a `Headrace` with a `name`."""

import itertools
import secrets

from e2e.harness import wait_until


class Members:
    """`properties` are librdkafka's, for the members that join from then on."""

    def __init__(self, make_headrace, address):
        self.address = address
        self.name = f"test-{secrets.token_hex(4)}"
        self.properties = {}
        self.live = []
        self._make_headrace = make_headrace
        self._numbers = itertools.count(1)

    def notice_failures_soon(self):
        """A loaded machine may then drop a live member for a moment, which must do no harm."""
        self.properties["session.timeout.ms"] = 2000

    def new(self, name=None):
        """A command line whose member has not started."""
        member = self._make_headrace()
        member.name = name or f"m{next(self._numbers)}"
        return member

    def flags(self, member):
        config = member.write("kafka.properties", properties_text(self.properties))
        return (
            *("--kafka", self.address, "--kafka-config", config),
            *("--cluster", self.name, "--name", member.name, "--dashboard", "off"),
        )

    def join(self, member=None):
        member = member or self.new()
        member.start(*self.flags(member))
        self.live.append(member)
        return member

    def start(self, count):
        return [self.join() for _ in range(count)]

    def stop(self, member):
        self.live.remove(member)
        member.stop()

    def kill(self, member):
        self.live.remove(member)
        member.kill()

    def slots(self, job, seen_by=None):
        """The job's slots, by the name of the member that holds them."""
        jobs = (seen_by or self.live[0]).json("cluster")["jobs"]
        return next((each["slots"] for each in jobs if job in (each["id"], each["name"])), {})

    def settle(self, job):
        """Waits until every live member sees the job run in even shares, and returns `slots`."""

        def settled():
            count = self.live[0].wait_for_status(job, "RUNNING")["slots"]
            first, *others = [self.slots(job, member) for member in self.live]
            shares = [len(first.get(member.name, [])) for member in self.live]
            even = sum(shares) == count and max(shares) - min(shares) <= 1
            return first if even and all(view == first for view in others) else None

        return wait_until(settled, lambda: f"even shares, not {self.slots(job)}")

    def owner(self, job, slot=0):
        slots = self.settle(job)
        return next(member for member in self.live if slot in slots.get(member.name, []))


def properties_text(properties):
    return "".join(f"{key}={value}\n" for key, value in properties.items())
