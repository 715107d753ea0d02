"""The set-up that the PyFlink programs share."""

import os
import sys

from py4j.java_gateway import JavaClass
from pyflink.common import Configuration, Types, WatermarkStrategy
from pyflink.datastream import DataStream, StreamExecutionEnvironment
from pyflink.datastream.connectors.number_seq import NumberSequenceSource
from pyflink.java_gateway import get_gateway


def environment(parallelism: int, options: dict[str, str]) -> StreamExecutionEnvironment:
    configuration = Configuration()
    for key, value in {
        "parallelism.default": str(parallelism),
        "pipeline.object-reuse": "true",
        "python.executable": sys.executable,
        "python.metric.enabled": "false",
        "python.fn-execution.bundle.size": "100000",
        **options,
    }.items():
        configuration.set_string(key, value)
    streams = StreamExecutionEnvironment.get_execution_environment(configuration)
    streams.add_jars(os.environ["BENCH_JAR"])
    return streams


def numbers(streams: StreamExecutionEnvironment, count: int) -> DataStream:
    source = NumberSequenceSource(0, count - 1)
    return streams.from_source(source, WatermarkStrategy.no_watermarks(), "numbers", Types.LONG())


def java_stages() -> JavaClass:
    return get_gateway().jvm.bench.Stages
