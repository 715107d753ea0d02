package bench;

import org.apache.flink.table.functions.ScalarFunction;

/** SQL functions that turn a point's number into its coordinates. */
public final class Functions {
  private Functions() {}

  public static final class X extends ScalarFunction {
    public double eval(Long n) {
      return Points.x(n);
    }
  }

  public static final class Y extends ScalarFunction {
    public double eval(Long n) {
      return Points.y(n);
    }
  }
}
