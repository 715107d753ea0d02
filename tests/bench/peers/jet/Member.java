package bench;

import com.hazelcast.config.Config;
import com.hazelcast.config.JoinConfig;
import com.hazelcast.core.Hazelcast;
import com.hazelcast.jet.pipeline.Pipeline;
import com.hazelcast.jet.python.PythonServiceConfig;

/** A cluster of one, on loopback, that looks for no other member and reports to nobody. */
final class Member {
  static final int WORKERS = Integer.getInteger("workers");

  private Member() {}

  static void run(Pipeline pipeline) {
    Config config = new Config();
    config.setProperty("hazelcast.phone.home.enabled", "false");
    config.setProperty("hazelcast.socket.bind.any", "false");
    config.getNetworkConfig().getInterfaces().setEnabled(true).addInterface("127.0.0.1");
    JoinConfig join = config.getNetworkConfig().getJoin();
    join.getMulticastConfig().setEnabled(false);
    join.getAutoDetectionConfig().setEnabled(false);
    config.getJetConfig().setEnabled(true).setCooperativeThreadCount(WORKERS);
    config.getJetConfig().setResourceUploadEnabled(true); // The handler travels with the job.
    // A Python call takes whatever is queued, so longer queues make for fewer, larger calls.
    config.getJetConfig().getDefaultEdgeConfig().setQueueSize(16384);
    try {
      Hazelcast.newHazelcastInstance(config).getJet().newJob(pipeline).join();
    } finally {
      Hazelcast.shutdownAll();
    }
  }

  static PythonServiceConfig handler(String file) {
    return new PythonServiceConfig().setHandlerFile(file).setHandlerFunction("handle");
  }
}
