-- The queries of release 1.0's doc/fleet.md. Users have them in their dashboards.
SELECT module, sum(samples) AS total_samples, sum(weight) AS total_weight, uniqExact(host) AS hosts
FROM oplite.samples FINAL
WHERE event = 'cpu-clock' AND time >= now() - 86400 AND module NOT IN ('[user space]', '[idle]')
GROUP BY module
ORDER BY total_weight DESC
LIMIT 20;

SELECT symbol,
       round(100 * old_weight / (SELECT sum(weight) FROM oplite.samples FINAL
           WHERE event = 'cpu-clock' AND time >= now() - 86400 AND module != '[idle]' AND kernel = '6.1.0'), 2) AS old_percent,
       round(100 * new_weight / (SELECT sum(weight) FROM oplite.samples FINAL
           WHERE event = 'cpu-clock' AND time >= now() - 86400 AND module != '[idle]' AND kernel = '6.6.0'), 2) AS new_percent
FROM (
    SELECT stack[-1] AS symbol,
           sumIf(weight, kernel = '6.1.0') AS old_weight, sumIf(weight, kernel = '6.6.0') AS new_weight
    FROM oplite.samples FINAL
    WHERE event = 'cpu-clock' AND time >= now() - 86400 AND module NOT IN ('[user space]', '[idle]')
    GROUP BY symbol)
ORDER BY new_percent - old_percent DESC
LIMIT 20;

SELECT concat(folded, ' ', toString(total))
FROM (
    SELECT arrayStringConcat(arrayMap(name -> replaceAll(name, ';', ':'), arrayConcat([app], stack)), ';') AS folded,
           sum(samples) AS total
    FROM oplite.samples FINAL
    WHERE event = 'cpu-clock' AND time >= now() - 86400
    GROUP BY folded)
FORMAT TabSeparatedRaw;
