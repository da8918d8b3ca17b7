import java.io.File;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.MiniYARNCluster;

/**
 * Runs HDFS and YARN on 127.0.0.1 until its standard input closes. Once both are up, it writes
 * the settings that their clients need to site.xml in the working directory.
 */
public class MiniCluster {
    public static void main(String[] arguments) throws Exception {
        // Hadoop's threads would keep the process alive after a failed start.
        Thread.currentThread().setUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            System.exit(1);
        });
        var settings = new YarnConfiguration();
        for (var service : List.of("resourcemanager", "nodemanager", "timeline-service")) {
            settings.set("yarn." + service + ".bind-host", "127.0.0.1");
        }
        // Containers only reserve this memory, and the tests' tables need little of it.
        settings.setInt("yarn.minicluster.yarn.nodemanager.resource.memory-mb", 16384);
        settings.set("yarn.scheduler.capacity.root.queues", "default");
        settings.set("yarn.scheduler.capacity.root.default.capacity", "100");
        settings.set("yarn.scheduler.capacity.maximum-am-resource-percent", "1");
        settings.setBoolean("yarn.nodemanager.disk-health-checker.enable", false);
        settings.setBoolean("yarn.nodemanager.vmem-check-enabled", false);
        settings.setBoolean("yarn.nodemanager.pmem-check-enabled", false);

        var hdfs = new MiniDFSCluster.Builder(settings, new File("hdfs").getAbsoluteFile()).build();
        hdfs.waitActive();
        var yarn = new MiniYARNCluster("yarn", 1, 1, 1);
        yarn.init(settings);
        yarn.start();
        yarn.waitForNodeManagersToConnect(60_000);

        var forClients = new Configuration(false);
        for (var key : List.of("fs.defaultFS", "yarn.resourcemanager.address",
                "yarn.resourcemanager.scheduler.address", "yarn.resourcemanager.webapp.address")) {
            forClients.set(key, yarn.getConfig().get(key));
        }
        forClients.set("dfs.replication", "1");
        forClients.set("yarn.resourcemanager.connect.max-wait.ms", "60000");
        try (OutputStream out = Files.newOutputStream(Path.of("draft.xml"))) {
            forClients.writeXml(out);
        }
        Files.move(Path.of("draft.xml"), Path.of("site.xml"));

        System.in.readAllBytes();
        yarn.stop();
        System.exit(0);
    }
}
