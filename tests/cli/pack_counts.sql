-- Undoes unpack_counts.sql.
BEGIN;
DELETE FROM main.sample;
DELETE FROM main.total;
DELETE FROM sample_time;
UPDATE run SET resolution = 0;
INSERT INTO main.sample(slice, part, context, counts) SELECT slice, min(rowid), context,
	json_group_array(json(iif(weight IS NULL, json_array(stack, count), json_array(stack, count, weight))))
	FROM temp.sample GROUP BY slice, context, rowid / 100;
INSERT INTO main.total(event, app, counts) SELECT event, app,
	json_group_array(json(iif(weight IS NULL, json_array(stack, count), json_array(stack, count, weight))))
	FROM temp.total GROUP BY event, app, rowid / 100;
COMMIT;
