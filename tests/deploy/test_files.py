"""The files of deploy/, as far as they can be checked with no init system or container engine."""

import json
import os
import re
import shlex
import ssl
import subprocess
import sys
import tomllib
import urllib.request
import uuid
from contextlib import ExitStack

import kubernetes_validate
import pytest
import yaml
from dockerfile_parse import DockerfileParser

from deploy.promtool import ALERTS, SCALER, promtool
from e2e.harness import HEADRACE, PATIENCE, REPOSITORY
from e2e.network import free_address, make_secrets

DEPLOY = REPOSITORY / "deploy"
UNIT = (DEPLOY / "headrace.service").read_text()
CONFIG = (DEPLOY / "member.toml").read_text()
COMPOSE = yaml.safe_load((DEPLOY / "compose.yaml").read_text())
MANIFESTS = {
    (manifest["kind"], manifest["metadata"]["name"]): manifest
    for manifest in yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text())
}
POD = MANIFESTS["Deployment", "headrace"]["spec"]["template"]
(CONTAINER,) = POD["spec"]["containers"]
with (DEPLOY / "Dockerfile").open("rb") as dockerfile:
    # The last of each instruction, which is what the image runs with.
    IMAGE = {
        step["instruction"]: step["value"]
        for step in DockerfileParser(fileobj=dockerfile).structure
    }

UNIT_ARGUMENTS = shlex.split(re.search(r"^ExecStart=(.*)", UNIT, re.MULTILINE)[1])[1:]
FULL_CONFIG = re.sub(r"^# (?=[\w-]+ = )", "", CONFIG, flags=re.MULTILINE)
ARGUMENTS = {
    "headrace.service": UNIT_ARGUMENTS,
    "member.toml": ["start", *(f"--{key}" for key in tomllib.loads(FULL_CONFIG))],
    "Dockerfile": json.loads(IMAGE["CMD"]),
    "compose.yaml": COMPOSE["x-member"]["command"],
    "kubernetes.yaml": CONTAINER["args"],
}


def flags(text):
    return set(re.findall(r"--[a-z][\w-]*", text))


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "headrace.service"
    unit.write_text(UNIT.replace("ExecStart=headrace", f'ExecStart="{HEADRACE}"'))
    verify = ["systemd-analyze", "verify", "--man=no", "--recursive-errors=no", unit]
    result = subprocess.run(verify, capture_output=True, text=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_the_compose_file_fits_its_schema():
    check = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.compose-spec"]
    assert subprocess.run([*check, DEPLOY / "compose.yaml"]).returncode == 0
    assert set(COMPOSE["x-member"]["secrets"]) == set(COMPOSE["secrets"])


def test_the_manifests_fit_their_schemas_and_each_other():
    for manifest in MANIFESTS.values():
        kubernetes_validate.validate(manifest, "1.30", strict=True)
    service = MANIFESTS["Service", "headrace"]["spec"]
    assert service["selector"] == POD["metadata"]["labels"]
    ports = {port["name"]: port["containerPort"] for port in CONTAINER["ports"]}
    assert {port["targetPort"] for port in service["ports"]} == set(ports)
    assert f"--listen=0.0.0.0:{ports['api']}" in CONTAINER["args"]
    probed = ports[CONTAINER["readinessProbe"]["httpGet"]["port"]]
    assert f"--dashboard=0.0.0.0:{probed}" in CONTAINER["args"]


def test_jobs_look_for_secrets_where_they_are_mounted():
    variables = {variable["name"]: variable["value"] for variable in CONTAINER["env"]}
    mounts = {mount["name"]: mount["mountPath"] for mount in CONTAINER["volumeMounts"]}
    assert variables["HEADRACE_SECRETS"] == mounts["job-secrets"]
    assert set(mounts) == {volume["name"] for volume in POD["spec"]["volumes"]}


def test_the_scaler_fits_the_deployment_and_the_autoscalers_schema():
    name = SCALER["scaleTargetRef"]["name"]
    assert ("Deployment", name) in MANIFESTS
    # As KEDA makes it.
    autoscaler = {
        "scaleTargetRef": {"kind": "Deployment", "name": name},
        "minReplicas": SCALER["minReplicaCount"],
        "maxReplicas": SCALER["maxReplicaCount"],
        **SCALER["advanced"]["horizontalPodAutoscalerConfig"],
    }
    kind = {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler"}
    manifest = kind | {"metadata": {"name": name}, "spec": autoscaler}
    kubernetes_validate.validate(manifest, "1.30", strict=True)


@pytest.mark.parametrize("discovery", ["static_configs", "dns_sd_configs"])
def test_promtool_accepts_the_scrape_config(tmp_path, discovery):
    config = (DEPLOY / "prometheus.yaml").read_text().replace("# dns_sd", "dns_sd")
    config = re.sub(rf"^ +(?!{discovery})\w+_configs: .*", "", config, flags=re.MULTILINE)
    (tmp_path / "prometheus.yaml").write_text(config)
    (tmp_path / ALERTS.name).symlink_to(ALERTS)
    make_secrets(tmp_path / "secrets")
    promtool("check", "config", tmp_path / "prometheus.yaml")


def test_the_image_is_the_one_that_the_others_expect(headrace):
    version = headrace.ok("--version").split()[-1]
    assert CONTAINER["image"] == COMPOSE["x-member"]["image"] == f"headrace:{version}"
    assert json.loads(IMAGE["ENTRYPOINT"])[-1] == "headrace"
    assert int(IMAGE["USER"]) == POD["spec"]["securityContext"]["runAsUser"]
    assert IMAGE["VOLUME"] in [mount["mountPath"] for mount in CONTAINER["volumeMounts"]]


@pytest.mark.parametrize("file", ARGUMENTS)
def test_every_flag_is_in_the_help(headrace, file):
    command, *arguments = ARGUMENTS[file]
    used = flags(" ".join(arguments))
    assert used and used <= flags(headrace.ok(command, "--help") + headrace.ok("--help"))


@pytest.fixture
def localize(headrace):
    """Moves the paths and addresses in a text to this test's folder, loopback and broker."""
    make_secrets(headrace.work / "secrets")
    headrace.write("kafka.properties", "")

    def moved(text):
        text = re.sub(r"/etc/headrace|/run(?=/secrets)", str(headrace.work), text)
        text = re.sub(r"kafka[\w.]*:9092", lambda _: os.environ["HEADRACE_TEST_KAFKA"], text)
        return re.sub(r"0\.0\.0\.0:\d+", lambda _: held.enter_context(free_address()), text)

    with ExitStack() as held:
        yield moved


@pytest.mark.parametrize(
    ("config", "store"), [(CONFIG, "embedded"), (FULL_CONFIG, "kafka")], ids=["as-is", "full"]
)
def test_the_unit_starts_a_member_with_the_example_config(headrace, localize, config, store):
    config = config.replace('cluster = "headrace"', f'cluster = "deploy-{uuid.uuid4().hex}"')
    headrace.write("member.toml", localize(config))
    assert headrace.start(*map(localize, UNIT_ARGUMENTS[1:]))["store"] == store


@pytest.mark.parametrize("file", ["compose.yaml", "kubernetes.yaml"])
def test_a_containers_arguments_start_a_healthy_member(headrace, localize, file):
    arguments = [localize(argument) for argument in ARGUMENTS[file][1:]]
    assert headrace.start(*arguments, f"--cluster=deploy-{uuid.uuid4().hex}")["store"] == "kafka"
    headrace.ok(*COMPOSE["x-member"]["healthcheck"]["test"][2:])

    probe = CONTAINER["readinessProbe"]["httpGet"]
    address = dict(each.partition("=")[::2] for each in arguments)["--dashboard"]
    url = f"{probe['scheme'].lower()}://{address}{probe['path']}"
    trust = ssl.create_default_context(cafile=headrace.work / "secrets/tls.crt")
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)
    )
    with opener.open(url, timeout=PATIENCE) as response:
        assert response.status == 200
