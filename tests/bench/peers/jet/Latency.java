package bench;

import static com.hazelcast.jet.python.PythonTransforms.mapUsingPythonBatch;

import com.hazelcast.jet.pipeline.BatchSource;
import com.hazelcast.jet.pipeline.Pipeline;
import com.hazelcast.jet.pipeline.SinkBuilder;
import com.hazelcast.jet.pipeline.SourceBuilder;

/** Arguments: items, items per second, the handler's file. */
public final class Latency {
  private Schedule schedule;
  private long next;

  public static void main(String[] args) {
    Pipeline pipeline = Pipeline.create();
    pipeline
        .readFrom(scheduledTimes(Long.parseLong(args[0]), Long.parseLong(args[1])))
        .apply(mapUsingPythonBatch(Member.handler(args[2])))
        .setLocalParallelism(1)
        .writeTo(
            SinkBuilder.sinkBuilder("print", context -> new StringBuilder())
                .<String>receiveFn((lines, due) -> lines.append("result ").append(due).append('\n'))
                .flushFn(
                    lines -> {
                      System.out.print(lines);
                      lines.setLength(0);
                    })
                .build());
    Member.run(pipeline);
  }

  /** A source that ends must be a batch source; its items flow on at once all the same. */
  private static BatchSource<String> scheduledTimes(long count, long rate) {
    return SourceBuilder.batch("schedule", context -> new Latency())
        .<String>fillBufferFn(
            (state, buffer) -> {
              // The clock starts at the first call, when the Python worker is up.
              if (state.schedule == null) {
                state.schedule = new Schedule(rate);
              }
              buffer.add(Long.toString(state.schedule.await(state.next++)));
              if (state.next == count) {
                buffer.close();
              }
            })
        .build();
  }
}
