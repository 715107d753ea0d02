"""Real packages from the package index, inside a worker that itself links gRPC and Protobuf."""

import json

import pytest

from e2e.harness import EXAMPLES
from e2e.python_map import folder, numbers, run

INSTALL_SECONDS = 600
REQUIREMENTS = """
    grpcio==1.86.1
    numpy==2.4.6
    pandas==3.1.2
    protobuf==6.33.6
    pyarrow==25.0.1
    scikit-learn==1.9.1
"""
THROUGH_EVERY_PACKAGE = """
    from concurrent.futures import ThreadPoolExecutor
    import grpc, numpy, pandas, pyarrow, pyarrow.compute
    from google.protobuf.wrappers_pb2 import StringValue
    from sklearn.linear_model import LinearRegression

    assert numpy.__version__ == "2.4.6"
    doubler = LinearRegression().fit([[0], [1]], [0, 2])
    echo = grpc.unary_unary_rpc_method_handler(lambda request, context: request)
    server = grpc.server(
        ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler("Test", {"Echo": echo})]
    )
    channel = grpc.insecure_channel(f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}")
    server.start()
    call = channel.unary_unary("/Test/Echo", StringValue.SerializeToString, StringValue.FromString)

    def transform_list(items):
        column = pyarrow.compute.cast(pyarrow.array(items), pyarrow.float64())
        frame = pyarrow.table({"x": column}).to_pandas()
        doubled = pandas.Series(doubler.predict(frame.to_numpy())).round().astype(int)
        return call(StringValue(value=" ".join(doubled.astype(str)))).value.split()
"""


@pytest.fixture(autouse=True)
def _skip_byte_compiling(headrace):
    """Most of what these packages hold is never imported."""
    headrace.environment["PIP_COMPILE"] = "false"


def test_the_scientific_stack_and_grpcio_share_a_worker(headrace):
    stage = folder(headrace, {"requirements.txt": REQUIREMENTS, "stage.py": THROUGH_EVERY_PACKAGE})
    outcome = run(headrace, stage, numbers(300), timeout=INSTALL_SECONDS)
    assert outcome.lines == [str(2 * number) for number in range(300)]


def test_the_scoring_example_labels_flowers_and_sets_bad_lines_aside(headrace):
    flowers = {
        "5.1,3.5,1.4,0.2": "setosa",
        "5.7,2.8,4.1,1.3": "versicolor",
        "7.7,3.0,6.1,2.3": "virginica",
    }
    bad = ["", "5.1,3.5", "a,b,c,d", "nan,1,1,1"]
    headrace.start()
    headrace.submit(EXAMPLES / "scoring", timeout=INSTALL_SECONDS)
    headrace.publish("measurements", [*flowers, *bad, *flowers])
    assert headrace.wait_for_topic("labels", 6) == [*flowers.values()] * 2
    letters = map(json.loads, headrace.wait_for_topic("unscored", len(bad)))
    assert [letter["item"] for letter in letters] == bad
