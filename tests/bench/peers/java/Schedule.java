package bench;

import java.util.concurrent.locks.LockSupport;

/** When each item of a steady stream is due. On Linux, nanoTime reads CLOCK_MONOTONIC. */
final class Schedule {
  private final long start = System.nanoTime();
  private final long rate;

  Schedule(long rate) {
    this.rate = rate;
  }

  long due(long n) {
    return start + n * 1_000_000_000L / rate;
  }

  /** Sleeps until item {@code n} is due, and returns that time. */
  long await(long n) {
    long due = due(n);
    for (long left; (left = due - System.nanoTime()) > 0; ) {
      LockSupport.parkNanos(left);
    }
    return due;
  }
}
