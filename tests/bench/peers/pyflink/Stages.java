package bench;

import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.util.Collector;

/** The stages of the DataStream programs that need no Python. */
public final class Stages {
  private Stages() {}

  /** Holds each number back until its item is due, and replaces it with that time. */
  public static DataStream<String> pace(DataStream<Long> numbers, int rate) {
    return numbers.map(new Pace(rate));
  }

  /** Counts the verdicts into the job's accumulators "inside" and "total". */
  public static void tally(DataStream<String> verdicts) {
    verdicts.flatMap(new Tally()).sinkTo(new DiscardingSink<>());
  }

  private static final class Pace implements MapFunction<Long, String> {
    private final int rate;
    private transient Schedule schedule;

    Pace(int rate) {
      this.rate = rate;
    }

    @Override
    public String map(Long n) {
      if (schedule == null) {
        schedule = new Schedule(rate);
      }
      return Long.toString(schedule.await(n));
    }
  }

  private static final class Tally extends RichFlatMapFunction<String, String> {
    private long inside;
    private long total;

    @Override
    public void flatMap(String verdict, Collector<String> unused) {
      inside += verdict.equals("1") ? 1 : 0;
      total++;
    }

    @Override
    public void close() {
      getRuntimeContext().getLongCounter("inside").add(inside);
      getRuntimeContext().getLongCounter("total").add(total);
    }
  }
}
