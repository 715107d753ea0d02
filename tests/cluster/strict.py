"""A broker with logins, a policy for new topics, and only the ACLs of docs/security.md."""

import contextlib
from pathlib import Path

from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from broker import Broker
from cluster.outside import Kafka, results

POLICY = Path(__file__).with_name("ServerlessPolicy.java")

SETTINGS = {
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": "User:ANONYMOUS",  # The plain listener, which the tests themselves use.
    "create.topic.policy.class.name": POLICY.stem,
}

ACLS = [
    # Clusters named "granted" or "granted-...".
    ("TOPIC", "granted", ["CREATE", "DELETE", "READ", "WRITE"]),
    ("GROUP", "granted", ["READ"]),
    ("TRANSACTIONAL_ID", "granted", ["WRITE"]),
    # A cluster whose group was forgotten.
    ("TOPIC", "loner.", ["CREATE", "DELETE", "READ", "WRITE"]),
    ("TRANSACTIONAL_ID", "loner.", ["WRITE"]),
    # Connectors.
    ("TOPIC", "source", ["READ"]),
    ("TOPIC", "sink", ["READ", "WRITE"]),
    ("GROUP", "headrace.", ["READ"]),
    ("TRANSACTIONAL_ID", "headrace.", ["WRITE"]),
]


@contextlib.contextmanager
def broker(directory):
    with Broker(directory, secure=True, settings=SETTINGS, plugins=[POLICY]) as running:
        who = (ResourcePatternType.PREFIXED, "User:headrace", "*")
        bindings = [
            AclBinding(ResourceType[kind], name, *who, AclOperation[what], AclPermissionType.ALLOW)
            for kind, name, operations in ACLS
            for what in operations
        ]
        operator = Kafka(running.address)
        results(operator.admin.create_acls(bindings))
        yield running
