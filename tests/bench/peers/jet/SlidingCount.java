package bench;

import static com.hazelcast.jet.aggregate.AggregateOperations.counting;

import com.hazelcast.jet.Traverser;
import com.hazelcast.jet.Traversers;
import com.hazelcast.jet.core.AbstractProcessor;
import com.hazelcast.jet.core.EventTimeMapper;
import com.hazelcast.jet.core.EventTimePolicy;
import com.hazelcast.jet.core.ProcessorMetaSupplier;
import com.hazelcast.jet.datamodel.KeyedWindowResult;
import com.hazelcast.jet.pipeline.Pipeline;
import com.hazelcast.jet.pipeline.SinkBuilder;
import com.hazelcast.jet.pipeline.Sources;
import com.hazelcast.jet.pipeline.StreamSource;
import com.hazelcast.jet.pipeline.WindowDefinition;
import java.util.concurrent.atomic.LongAdder;

/** Arguments: events, keys, the window's size and its slide in milliseconds. */
public final class SlidingCount {
  private static final LongAdder results = new LongAdder();
  private static final LongAdder total = new LongAdder();

  public static void main(String[] args) {
    long count = Long.parseLong(args[0]);
    long keys = Long.parseLong(args[1]);
    StreamSource<Long> numbers =
        Sources.streamFromProcessorWithWatermarks(
            "numbers", true, policy -> ProcessorMetaSupplier.of(() -> new Numbers(count, policy)));
    Pipeline pipeline = Pipeline.create();
    pipeline
        .readFrom(numbers)
        .withNativeTimestamps(0)
        .groupingKey(n -> (int) Long.remainderUnsigned(Points.hash(n), keys))
        .window(WindowDefinition.sliding(Long.parseLong(args[2]), Long.parseLong(args[3])))
        .aggregate(counting())
        .writeTo(
            SinkBuilder.sinkBuilder("tally", context -> 0)
                .<KeyedWindowResult<Integer, Long>>receiveFn(
                    (unused, window) -> {
                      results.increment();
                      total.add(window.result());
                    })
                .destroyFn(unused -> System.out.println("result [" + results + "," + total + "]"))
                .build());
    Member.run(pipeline);
  }

  /** A cooperative source, which shares the job's threads; SourceBuilder's would add its own. */
  private static final class Numbers extends AbstractProcessor {
    private final long count;
    private final EventTimeMapper<Long> times;
    private Traverser<Object> pending = Traversers.empty();
    private long next;
    private int step;

    Numbers(long count, EventTimePolicy<? super Long> policy) {
      this.count = count;
      times = new EventTimeMapper<>(policy);
      times.addPartitions(1);
    }

    @Override
    protected void init(Context context) {
      next = context.globalProcessorIndex();
      step = context.totalParallelism();
    }

    @Override
    public boolean complete() {
      while (emitFromTraverser(pending)) {
        if (next >= count) {
          return true;
        }
        pending = times.flatMapEvent(next, 0, next / 1000);
        next += step;
      }
      return false;
    }
  }
}
