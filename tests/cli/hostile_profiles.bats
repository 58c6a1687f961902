#!/usr/bin/env bats
# Small databases that would keep a report busy for ever. tests/fuzz/database.c changes the rows.
# shellcheck source-path=SCRIPTDIR

source "$BATS_TEST_DIRNAME/made_up.bash"

assert_damaged() {
	run -1 bounded opreport -l
	assert_contains "$output" "is damaged" "$1"
}

profile_with() {
	make_profile <<<'5|/app|/app|f'
	sqlite3 -bail oprofile_data/current.db "$1"
}

@test "a computed column is never computed" {
	profile_with "ALTER TABLE total RENAME counts TO old;
		ALTER TABLE total ADD counts AS (length(hex(zeroblob(4000000))))"
	assert_damaged "computed column"
}

@test "a virtual table is never opened" {
	profile_with "DROP TABLE total; CREATE VIRTUAL TABLE total USING fts4(event, app, counts);
		INSERT INTO total VALUES (1, 1, '[1]')"
	assert_damaged "no such module"
}

@test "pages that share their children do not make endless rows" {
	need_tools python3
	profile_with "UPDATE total SET counts = '[1]'"
	python3 - oprofile_data/current.db "$(sql "SELECT rootpage FROM sqlite_master WHERE name = 'total'")" <<-'EOF'
		import struct, sys
		data, root = bytearray(open(sys.argv[1], "rb").read()), int(sys.argv[2])
		size = struct.unpack_from(">H", data, 16)[0]
		page = data[(root - 1) * size:root * size]
		for level in range(8):
		    data += page
		    child, cells = len(data) // size, 200
		    page = bytearray(struct.pack(">BHHHBI", 5, 0, cells, size - 5 * cells, 0, child))
		    page += b"".join(struct.pack(">H", size - 5 * (i + 1)) for i in range(cells))
		    page = page.ljust(size - 5 * cells, b"\0") + struct.pack(">IB", child, 1) * cells
		data[(root - 1) * size:root * size] = page
		struct.pack_into(">I", data, 28, len(data) // size)
		open(sys.argv[1], "wb").write(data)
	EOF
	assert_damaged "more than its size allows"
}

@test "a block of rows is checked as rows are" {
	make_deep_stack 63
	sqlite3 -bail oprofile_data/current.db "INSERT INTO stack_block
		SELECT 1, x'a1', CAST(group_concat(mark || x'01', '') AS BLOB) FROM slot"
	assert_equal "$(sql 'SELECT count(*), count(caller) FROM stacks')" "127|125"
	opreport --tree
	cp oprofile_data/current.db good.db
	local damage
	while read -r damage; do
		cp good.db oprofile_data/current.db
		sqlite3 -bail oprofile_data/current.db "$damage"
		run -1 bounded opreport --tree
		assert_contains "$output" "is damaged"
	done <<-'EOF'
		UPDATE stack_block SET parent = x'a064'
		UPDATE stack_block SET parent = x'a101a001'
		UPDATE stack_block SET parent = x'01'
		UPDATE stack_block SET parent = x'e001'
		UPDATE stack_block SET parent = x'a04294967297'
		UPDATE stack_block SET frame = NULL
		UPDATE stack_block SET frame = substr(frame, 1, 127)
		UPDATE stack_block SET id = 0
		UPDATE stack_block SET id = 2
		UPDATE stack_block SET id = 1 << 40
		DELETE FROM stack WHERE id = 63
		ALTER TABLE stack_block RENAME parent TO old; ALTER TABLE stack_block ADD parent AS (NULL)
	EOF
}

@test "blocks that share their overflow pages are not read again and again" {
	need_tools python3
	make_deep_stack 63
	python3 - oprofile_data/current.db <<-'EOF'
		import sqlite3, struct, sys
		db = sqlite3.connect(sys.argv[1])
		size, root = db.execute("""SELECT page_size, rootpage FROM pragma_page_size, sqlite_master
		    WHERE name = 'stack_block'""").fetchone()
		# All but an eighth of a page fills overflow pages, so six such cells fit in the root.
		parents = b"\xa0".ljust(800000 // size * (size - 4) + size // 8 - 135, b"\0")
		frames = b"".join(bytes([0xa0 + slot, 1]) for slot in range(64))
		db.execute("INSERT INTO stack_block VALUES (1, ?, ?)", (parents, frames))
		db.commit()
		db.close()
		data, start = bytearray(open(sys.argv[1], "rb").read()), (root - 1) * size
		cell = data[start + struct.unpack_from(">H", data, start + 8)[0]:start + size]
		places = [size - len(cell) * block for block in range(1, 7)]
		struct.pack_into(">HHB6H", data, start + 3, 6, places[-1], 0, *places)
		for block, place in enumerate(places, 1):
		    cell[3] = block
		    data[start + place:start + place + len(cell)] = cell
		open(sys.argv[1], "wb").write(data)
	EOF
	assert_equal "$(sql 'SELECT sum(id) FROM stack_block')" 21
	assert_damaged "more than its size allows"
	run -1 bounded opreport --tree
	assert_contains "$output" "more than its size allows"
}
