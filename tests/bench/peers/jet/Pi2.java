package bench;

import static com.hazelcast.jet.aggregate.AggregateOperations.averagingLong;
import static com.hazelcast.jet.python.PythonTransforms.mapUsingPythonBatch;

import com.hazelcast.jet.pipeline.Pipeline;
import com.hazelcast.jet.pipeline.SinkBuilder;
import com.hazelcast.jet.pipeline.Sources;

/** Arguments: the folder of points, the handler's file. Jet batches the calls by itself. */
public final class Pi2 {
  public static void main(String[] args) {
    Pipeline pipeline = Pipeline.create();
    pipeline
        .readFrom(Sources.files(args[0]))
        .apply(mapUsingPythonBatch(Member.handler(args[1])))
        .setLocalParallelism(Member.WORKERS)
        .aggregate(averagingLong(inside -> inside.equals("1") ? 4 : 0))
        .writeTo(
            SinkBuilder.sinkBuilder("print", context -> System.out)
                .<Double>receiveFn((out, pi) -> out.println("result " + pi))
                .build());
    Member.run(pipeline);
  }
}
