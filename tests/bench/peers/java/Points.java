package bench;

/** The sequence of points.py, for the peers that make their input in the JVM. */
final class Points {
  private static final long SEED = 1;

  private Points() {}

  static long hash(long n) {
    long z = SEED + (n + 1) * 0x9E3779B97F4A7C15L;
    z = (z ^ (z >>> 30)) * 0xBF58476D1CE4E5B9L;
    z = (z ^ (z >>> 27)) * 0x94D049BB133111EBL;
    return z ^ (z >>> 31);
  }

  static double x(long n) {
    return (int) (hash(n) >>> 32) * 0x1p-31;
  }

  static double y(long n) {
    return (int) hash(n) * 0x1p-31;
  }
}
