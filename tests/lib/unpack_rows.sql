-- After all_rows.sql: makes every frame and stack a loose row, which a test can change.
INSERT OR IGNORE INTO main.frame SELECT * FROM temp.frame;
INSERT OR IGNORE INTO main.stack SELECT * FROM temp.stack;
DELETE FROM frame_block;
DELETE FROM stack_block;
DROP TABLE temp.frame;
DROP TABLE temp.stack;
