-- Hides `sample` and `total` behind tables with a row for each entry, until pack_counts.sql.
CREATE TEMP TABLE sample(slice INT, context INT, stack INT, count INT, weight INT);
CREATE TEMP TABLE total(event INT, app INT, stack INT, count INT, weight INT);
INSERT INTO temp.sample SELECT slice, context, base + coalesce(atom, json_extract(value, '$[0]')),
	coalesce(json_extract(value, '$[1]'), 1), json_extract(value, '$[2]')
	FROM main.sample, json_each(counts);
INSERT INTO temp.total SELECT event, app, base + coalesce(atom, json_extract(value, '$[0]')),
	coalesce(json_extract(value, '$[1]'), 1), json_extract(value, '$[2]')
	FROM main.total, json_each(counts);
