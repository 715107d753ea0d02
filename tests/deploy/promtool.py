"""The queries of deploy/, and Prometheus's own tool to try them on made-up series."""

import subprocess

import yaml

from e2e.harness import REPOSITORY

ALERTS = REPOSITORY / "deploy/alerts.yaml"
RULES = {
    rule["alert"]: rule
    for group in yaml.safe_load(ALERTS.read_text())["groups"]
    for rule in group["rules"]
}
SCALER = yaml.safe_load((REPOSITORY / "deploy/keda.yaml").read_text())["spec"]
SCALER_QUERY = SCALER["triggers"][0]["metadata"]["query"]


def promtool(*arguments, stdin=None):
    result = subprocess.run(["promtool", *arguments], input=stdin, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def selector(name, **labels):
    pairs = ",".join(f'{label}="{value}"' for label, value in labels.items())
    return f"{name}{{{pairs}}}"


def evaluate(folder, series, **checks):
    """Runs one of promtool's tests. `series` has the values of each selector, one a minute."""
    inputs = [{"series": name, "values": values} for name, values in series.items()]
    test = {"interval": "1m", "input_series": inputs, **checks}
    file = folder / "test.yaml"
    file.write_text(yaml.safe_dump({"rule_files": [str(ALERTS)], "tests": [test]}))
    promtool("test", "rules", file)


def gives(query, minute, *values):
    """A check that the query's result is these values, with no labels."""
    samples = [{"labels": "{}", "value": value} for value in values]
    return {"expr": query, "eval_time": f"{minute}m", "exp_samples": samples}
