<?xml version="1.0" encoding="UTF-8"?>
<!-- The jars that the platform tests need, one profile for each platform. Nothing is built. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>sparkid3</groupId>
  <artifactId>platform-tests</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <properties>
    <!-- This must be the version of the Hadoop client that comes with PySpark. -->
    <hadoop.version>3.5.0</hadoop.version>
  </properties>

  <profiles>
    <profile>
      <id>delta</id>
      <dependencies>
        <dependency>
          <groupId>io.delta</groupId>
          <artifactId>delta-spark_4.3_2.13</artifactId>
          <version>4.5.0</version>
        </dependency>
      </dependencies>
    </profile>
    <profile>
      <id>s3a</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.hadoop</groupId>
          <artifactId>hadoop-aws</artifactId>
          <version>${hadoop.version}</version>
        </dependency>
      </dependencies>
    </profile>
    <profile>
      <id>minicluster</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.hadoop</groupId>
          <artifactId>hadoop-client-minicluster</artifactId>
          <version>${hadoop.version}</version>
        </dependency>
        <dependency>
          <groupId>org.junit.jupiter</groupId>
          <artifactId>junit-jupiter-api</artifactId>
          <version>6.1.3</version>
        </dependency>
        <dependency>
          <groupId>org.bouncycastle</groupId>
          <artifactId>bcpkix-jdk18on</artifactId>
          <version>1.87</version>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
