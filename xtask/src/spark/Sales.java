import static org.apache.spark.sql.functions.*;

import java.io.File;
import org.apache.spark.sql.*;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;

/**
 * Writes Parquet, reads it, and joins and groups that. Its first argument is a folder. With a second, one executor is
 * killed in the middle of the job, once a shuffle has been written.
 */
public class Sales {
    static long killOnce(long value, String folder) throws Exception {
        if (new File(folder, "killed").createNewFile())
            new ProcessBuilder("sh", "-c", "kill -9 " + ProcessHandle.current().pid()).start().waitFor();
        return value;
    }

    public static void main(String[] args) {
        String folder = args[0];
        boolean kills = args.length > 1;
        SparkSession spark = SparkSession.builder().config("spark.sql.shuffle.partitions", "8").getOrCreate();
        spark.udf().register("checked", udf((UDF1<Long, Long>) value -> kills ? killOnce(value, folder) : value, DataTypes.LongType).asNondeterministic());

        spark.range(0, 2_000_000, 1, 8)
            .selectExpr("id", "pmod(xxhash64(id), 5000) AS customer", "pmod(xxhash64(id, 1), 10000) AS cents")
            .write().parquet(folder + "/sales");
        spark.read().parquet(folder + "/sales").createOrReplaceTempView("sales");
        spark.range(5000).selectExpr("id AS customer", "concat('region ', id % 7) AS region").createOrReplaceTempView("customers");
        Dataset<Row> report = spark.sql("""
            SELECT /*+ MERGE(customers) */ region, count(*), sum(total), max(total)
            FROM (SELECT customer, checked(sum(cents)) AS total FROM sales GROUP BY customer) JOIN customers USING (customer)
            GROUP BY region ORDER BY region""");
        report.collectAsList().forEach(System.out::println);

        var names = spark.range(0, 8, 1, 8).selectExpr("reflect('java.lang.System', 'getProperty', 'java.vm.name')").distinct();
        System.out.println("executors on " + names.collectAsList() + ", the driver on " + System.getProperty("java.vm.name"));
        spark.stop();
    }
}
