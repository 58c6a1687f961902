-- Run this on every server. The cluster is called oplite in <remote_servers>.
CREATE DATABASE IF NOT EXISTS oplite;

CREATE TABLE IF NOT EXISTS oplite.samples_local (
    host String,
    time DateTime,
    run UInt64,
    kernel String,
    event String,
    app String,
    cgroup String,
    build_id String,
    image String,
    module String,
    stack Array(String),
    samples UInt64,
    weight UInt64
) ENGINE = ReplacingMergeTree(weight)
PARTITION BY toYYYYMMDD(time)
ORDER BY (toStartOfHour(time), host, event, app, cgroup, stack, module, image, build_id, time, run);

CREATE TABLE IF NOT EXISTS oplite.samples AS oplite.samples_local
ENGINE = Distributed(oplite, oplite, samples_local, cityHash64(host));
