-- Hides `frame` and `stack` behind tables that also have the rows that are packed in blocks.
-- lib/store/row_block.h describes those.
CREATE TEMP TABLE frame(id INTEGER PRIMARY KEY, image INT, section TEXT, address INT, symbol INT,
	inlining INT, file INT, line INT, idle INT);
INSERT INTO temp.frame SELECT * FROM main.frame UNION ALL SELECT frame_block.id * 64 + slot.id,
	CAST(hex(substr(image, instr(image, mark) + 1, 9)) AS INT),
	CASE WHEN instr(section, mark) THEN printf('%s', substr(section, instr(section, mark) + 1)) END,
	CAST(hex(substr(address, nullif(instr(address, mark), 0) + 1, 9)) AS INT),
	nullif(CAST(hex(substr(symbol, nullif(instr(symbol, mark), 0) + 1, 9)) AS INT), 0),
	nullif(CAST(hex(substr(inlining, nullif(instr(inlining, mark), 0) + 1, 9)) AS INT), 0),
	nullif(CAST(hex(substr(file, nullif(instr(file, mark), 0) + 1, 9)) AS INT), 0),
	CAST(hex(substr(line, nullif(instr(line, mark), 0) + 1, 9)) AS INT),
	coalesce(instr(idle, mark), 0) > 0
	FROM frame_block, slot;
CREATE TEMP TABLE stack(id INTEGER PRIMARY KEY, parent INT, frame INT);
INSERT INTO temp.stack SELECT * FROM main.stack UNION ALL SELECT id,
	CASE WHEN instr(parent, mark)
		THEN nullif(CAST(hex(substr(parent, instr(parent, mark) + 1, 9)) AS INT), 0) ELSE id - 1 END,
	CASE WHEN instr(frame, mark)
		THEN CAST(hex(substr(frame, instr(frame, mark) + 1, 9)) AS INT) ELSE id END
	FROM (SELECT stack_block.id * 64 + slot.id AS id, parent, frame, mark FROM stack_block, slot);
