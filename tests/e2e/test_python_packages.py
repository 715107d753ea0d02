"""Real packages from the package index, inside a worker that itself links gRPC and Protobuf."""

from e2e.harness import INSTALL_SECONDS
from e2e.python_map import folder, numbers, run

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
THREE_VALUED_PI2 = """
    from tribool import Tribool
    def handle(points):
        for point in points:
            x, y = map(float, point.split(","))
            yield "1" if Tribool(x * x + y * y <= 1) is Tribool(True) else "0"
"""


def test_the_scientific_stack_and_grpcio_share_a_worker(headrace):
    stage = folder(headrace, {"requirements.txt": REQUIREMENTS, "stage.py": THROUGH_EVERY_PACKAGE})
    outcome = run(headrace, stage, numbers(300))
    assert outcome.lines == [str(2 * number) for number in range(300)]


def test_a_variant_of_pi2_uses_tribool(headrace):
    folder(headrace, {"requirements.txt": "tribool==0.7.3", "pi2.py": THREE_VALUED_PI2})
    headrace.write("points.txt", "1,1\n0,0\n0.5,0.5\n0.6,0.6\n")
    flags = ("--from", "file:points.txt", "--base-dir", "stage")
    assert headrace.ok("run", "pi2", *flags, timeout=INSTALL_SECONDS).endswith("Value '3'\n")
