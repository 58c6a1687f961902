#!/usr/bin/env bats
# A label works as a key and as a filter in reports, comparisons and merged files.

load made_up

# labelled FILE COUNT_ON_3 COUNT_ON_LOG: writes go to descriptors 3 and "log,2", and reads to none
labelled() {
	make_profile <<-EOF
		$2|/opt/server|/opt/server|put|16|20||||0|0|100
		$3|/opt/server|/opt/server|put|16|20||||0|1|100
		1000|/opt/client|/opt/client|get|16|16||||0|2|200
	EOF
	mv oprofile_data/current.db "$1"
	label_by_cpu "$1" fd 3 '<log>'
}

# counts KEY ARGUMENT...
counts() {
	opreport --format=json --by "$1" "${@:2}" | jq -r --arg key "${1,,}" '[.rows[] | "\(.[$key])=\(.samples)"] | join(" ")'
}

@test "--by takes a label, in any case, and a mistyped one lists the keys" {
	labelled a.db 4000 2000
	assert_equal "$(counts FD a.db)" "3=4000 <log>=2000 null=1000"
	assert_equal "$(counts comm a.db)" "thread100=6000 thread200=1000"
	run -1 opreport --by fdd a.db
	assert_contains "$output" "unknown key 'fdd'" "host, fd"
}

@test "KEY:VALUE, comm: and mode: select, in reports and exports" {
	labelled a.db 4000 2000
	assert_equal "$(counts symbol a.db 'fd:<l*')" put=2000
	assert_equal "$(counts symbol a.db 'fd:3,<log>')" put=6000
	assert_equal "$(counts symbol a.db comm:thread2'*' mode:user)" get=1000
	assert_equal "$(opexport a.db fd:3 2>/dev/null)" "/opt/server;put 4000"
	run -1 opreport a.db mode:kernel
	assert_contains "$output" "no samples match mode:kernel"
}

@test "labels survive a merge, and the SQL views show them" {
	labelled a.db 4000 2000
	labelled b.db 100 10
	sqlite3 b.db "UPDATE run SET host = 'other'"
	assert_equal "$(counts fd a.db b.db)" "3=4100 <log>=2010 null=2000"
	opimport -q a.db b.db --db both.db
	assert_equal "$(sqlite3 both.db "SELECT value, sum(count) FROM samples JOIN sample_labels USING (labels)
		WHERE key = 'fd' GROUP BY 1" | xargs)" "3|4100 <log>|2010"
}

@test "--diff matches rows by a label" {
	labelled old.db 4000 2000
	labelled new.db 4000 5000
	assert_equal "$(opreport --diff old.db new.db --by fd --format=json |
		jq -r '[.rows[] | select(.kind == "row") | "\(.labels) \(.old_samples) \(.new_samples) \(.significant)"] | sort | join(", ")')" \
		"fd=- 1000 1000 false, fd=3 4000 4000 false, fd=<log> 2000 5000 true"
	run -2 opreport --diff old.db new.db --by fd --fail-above 20
	assert_contains "$output" "grew by more than 20%: fd=<log>"
}

@test "--diff matches a code address by its function, wherever a rebuild has moved it" {
	labelled old.db 4000 2000
	labelled new.db 4000 2000
	sqlite3 new.db "UPDATE frame SET address = 28 WHERE address = 20"
	local file
	for file in old.db new.db; do
		sqlite3 "$file" "UPDATE label SET frame = (SELECT id FROM frame WHERE address > 16)"
	done
	assert_equal "$(counts fd new.db)" "put+0xc=6000 null=1000"
	assert_equal "$(opreport -l --no-header new.db fd:put+0xc | awk '{ print $1 }')" 6000
	run -0 opreport --diff old.db new.db --by fd --fail-above 10
	assert_contains "$output" fd=put
	assert_lacks "$output" put+ gone
}
