#!/usr/bin/env bats
# opship and the queries of doc/fleet.md, on a ClickHouse cluster of two shards that the test starts.

bats_require_minimum_version 1.5.0
BATS_TEST_DIRNAME=$BATS_TEST_DIRNAME/../cli
# shellcheck source=tests/cli/made_up.bash
source "$BATS_TEST_DIRNAME/made_up.bash"

SOURCE=$BATS_TEST_DIRNAME/../..
PATH=$PATH:/usr/sbin

# Below the range from which the kernel gives ports to clients.
choose_ports() {
	local port=$((20000 + RANDOM % 10000))
	PORTS=()
	while ((${#PORTS[@]} < 2)); do
		port=$((port + 1))
		[[ $(ss -Htan "sport = :$port") ]] || PORTS+=("$port")
	done
}

# ask SHARD CLIENT_OPTION...
ask() {
	bounded clickhouse-client --host 127.0.0.1 --port "${PORTS[$1]}" "${@:2}"
}

start_shard() {
	local folder=$PWD/shard$1
	mkdir -p "$folder"
	cat >"$folder/config.xml" <<EOF
<yandex>
  <logger><level>warning</level><console>1</console></logger>
  <listen_host>127.0.0.1</listen_host>
  <tcp_port>${PORTS[$1]}</tcp_port>
  <path>$folder/data/</path>
  <mark_cache_size>67108864</mark_cache_size>
  <users_config>$folder/config.xml</users_config>
  <profiles><default/></profiles>
  <quotas><default/></quotas>
  <users><default>
    <password/><networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota>
  </default></users>
  <remote_servers><oplite>
    <shard><replica><host>127.0.0.1</host><port>${PORTS[0]}</port></replica></shard>
    <shard><replica><host>127.0.0.1</host><port>${PORTS[1]}</port></replica></shard>
  </oplite></remote_servers>
</yandex>
EOF
	start clickhouse-server --config-file="$folder/config.xml" >>"$folder/log" 2>&1
	SERVERS[$1]=$!
}

await_shard() {
	wait_until ask "$1" --query 'SELECT 1' &>/dev/null || fail "$(cat "shard$1/log")"
}

# make_hosts COUNT
# Host N has N times these samples, and the even ones run a newer kernel that spends more in `lock`.
make_hosts() {
	make_stacks <<'EOF'
4|app|main;it's "x" \ <ü>|cpu-clock
3|app|main;net.ko@send|cpu-clock
2|app|main;net.ko@send;vmlinux@copy|cpu-clock
1|db|main;vmlinux@lock|cpu-clock
EOF
	mkdir hosts
	local n started=$(($(date +%s) / 60 * 60 - 602))
	for n in $(seq "$1"); do
		cp oprofile_data/current.db "hosts/$n.db"
		edit_counts "hosts/$n.db" "UPDATE run SET host = 'host$n',
				started = $started * 1000000000, kernel_release = iif($n % 2, '6.1.0', '6.6.0');
			UPDATE sample SET slice = count - 1, count = $n * iif(count = 1 AND $n % 2 = 0, 11, count);
			UPDATE total SET count = $n * iif(count = 1 AND $n % 2 = 0, 11, count)"
	done
}

ship() {
	bounded opship --host 127.0.0.1 --port "${PORTS[0]}" "hosts/$1.db" 2>>ship.err
}

# documented_sql HEADING: the SQL under that heading of the manual
documented_sql() {
	awk -v heading="### $1" '$0 == heading { found = 1 } copying && /^```/ { exit }
		copying { print } found && /^```sql/ { copying = 1 }' "$SOURCE/doc/fleet.md"
}

documented_query() {
	ask 1 --query "$(documented_sql "$1")"
}

# start_cluster SCHEMA_FILE
start_cluster() {
	need_tools clickhouse-server clickhouse-client ss jq
	choose_ports
	start_shard 0
	start_shard 1
	local shard
	for shard in 0 1; do
		await_shard "$shard"
		ask "$shard" --multiquery <"$1"
	done
}

# make_waiters HOST...: each has the same waits, of 1 ms a sample, and some samples with no label.
make_waiters() {
	make_stacks "INSERT INTO label(id, parent, key, value) VALUES
			(1, NULL, 'state', 'sleeping'), (2, 1, 'waker', 'postgres'),
			(3, 1, 'waker', 'it''s \"x\" \\ <ü>,\"label_sets.keys\":'),
			(4, NULL, 'waker', 'postgres'), (5, 4, 'state', 'runnable'), (6, 4, 'state', 'sleeping');
		INSERT INTO context(event, task, cpu, labels) SELECT event, task, cpu, label.id
			FROM context, label WHERE label.id IN (2, 3, 5, 6)
			AND event = (SELECT id FROM event WHERE is_wait);
		INSERT INTO sample SELECT 0, context.id, stack, labels, labels * 1000000
			FROM context, sample WHERE labels AND count = 1;
		UPDATE run SET started = $(($(date +%s) / 60 * 60 - 600)) * 1000000000, totals_until = 0;
		DELETE FROM total" <<'EOF'
1|app|main;wait|off-cpu|1000000
4|app|main;vmlinux@lock|cpu-clock
EOF
	mkdir -p hosts
	local host
	for host; do
		cp oprofile_data/current.db "hosts/$host.db"
		sqlite3 "hosts/$host.db" "UPDATE run SET host = '$host'"
	done
}

# totals_by KEY CONDITION: the manual's query, for any key, as lines of JSON
totals_by() {
	local query
	query=$(documented_sql 'Grouping by a label')
	query=${query/"'state'"/"'$1'"}
	ask 1 --query "${query/"event = 'off-cpu' AND time >= now() - 86400"/$2} FORMAT JSONEachRow" |
		jq -c '[.value, (.total_samples, .total_weight | tonumber)]' | sort
}

# reported_by KEY OPREPORT_ARGUMENT...: as totals_by, with an event's periods added up
reported_by() {
	opreport --format=json --by="$1" "${@:2}" 2>/dev/null |
		jq -c --arg key "$1" '.rows | group_by(.[$key] // "")[] |
			[.[0][$key] // "", (map(.samples), map(.weight) | add)]' | sort
}

# ship_as_before SHARD HOST: with the command of release 1.0, and only the columns that it knows
ship_as_before() {
	opexport --format=clickhouse "hosts/$2.db" 2>/dev/null | sed 's/,"label_sets\.keys":.*/}/' |
		ask "$1" --insert_distributed_sync=1 --query 'INSERT INTO oplite.samples FORMAT JSONEachRow'
}

# old_answers SHARD: those of release 1.0's queries, and every row in its columns
old_answers() {
	ask "$1" --multiquery <"$TESTS/frozen/fleet-1.0-queries.sql" | sort
	ask "$1" --query 'SELECT host, time, run, kernel, event, app, cgroup, build_id, image, module,
		stack, samples, weight FROM oplite.samples FINAL' | sort
}

@test "a hundred hosts' totals equal opreport's after a shard's failure and repeated loads" {
	opexport --schema >schema.sql
	start_cluster schema.sql
	make_hosts 100
	# So that it is FINAL that hides the repeats.
	ask 0 --query 'SYSTEM STOP MERGES'

	bounded opship --host 127.0.0.1 --port "${PORTS[0]}" hosts/{86,87,88}.db
	for n in {1..85}; do
		ship "$n" || fail "$(<ship.err)"
	done
	kill "${SERVERS[1]}"
	wait "${SERVERS[1]}" || true
	failed=()
	for n in {89..100}; do
		ship "$n" || failed+=("$n")
	done
	((${#failed[@]})) || fail "no load failed while a shard was down"
	start_shard 1
	await_shard 1
	for n in "${failed[@]}" {1..8}; do
		ship "$n" || fail "$(<ship.err)"
	done
	opimport -q hosts --db hosts/.all.db
	ship .all

	expected=$((2500 * 10 + 2550 * 20))
	assert_equal "$(ask 1 --query 'SELECT sum(samples) FROM oplite.samples FINAL')" "$expected"
	(($(ask 1 --query 'SELECT sum(samples) FROM oplite.samples') > expected))
	diff -u <(opreport hosts --by=host,module --format=json |
		jq -r '.rows[] | [.host, .module, .samples, .weight] | @tsv' | sort) \
		<(ask 0 --query 'SELECT host, module, sum(samples), sum(weight) FROM oplite.samples FINAL
			GROUP BY host, module' | sort)

	diff -u - <(documented_query 'The hottest modules across the fleet' | tr '\t' ' ') <<'EOF'
[kernel] 40650 40650000000 100
net 15150 15150000000 100
EOF
	diff -u - <(documented_query 'One kernel release against another' | tr '\t' ' ') <<'EOF'
lock 10 55
copy 20 10
send 30 15
EOF
	diff -u <(opexport hosts | sed 's/$/000000/' | sort) \
		<(documented_query 'Folded stacks for a flame graph' | sort)

	# Neither of these reaches the server.
	sqlite3 hosts/1.db 'DELETE FROM sample; DELETE FROM total'
	ship 1
	echo text >hosts/1.db
	run ! ship 1
	assert_contains "$(<ship.err)" "hosts/1.db is not an oplite profile"
}

@test "labels can be grouped and filtered by, and a later load replaces them" {
	opexport --schema >schema.sql
	start_cluster schema.sql
	ask 0 --query 'SYSTEM STOP MERGES'
	ask 1 --query 'SYSTEM STOP MERGES'
	make_waiters a b c d
	# The start of a's run, when one wait was shorter and had no waker yet.
	cp hosts/a.db hosts/.early.db
	edit_counts hosts/.early.db 'UPDATE context SET labels = 1 WHERE labels = 6;
		UPDATE sample SET weight = 1000 WHERE count = 6'
	for host in .early a b c d a b .early; do
		ship "$host" || fail "$(<ship.err)"
	done
	assert_lacks "$(<ship.err)" "without its labels"

	diff -u - <(documented_query 'Grouping by a label' | tr '\t' '|') <<'EOF'
sleeping|44|44000000
runnable|20|20000000
|4|4000000
EOF
	assert_equal "$(documented_query 'Filtering by labels')" $'app\t32000000'
	diff -u - <(totals_by waker "host = 'a'") <<'EOF'
["",5,5000000]
["it's \"x\" \\ <ü>,\"label_sets.keys\":",3,3000000]
["postgres",13,13000000]
EOF

	# Every key of a real recording.
	DB=hosts/real.db
	cp "$TESTS/frozen/format-2.db" "$DB"
	ship real || fail "$(<ship.err)"
	assert_contains "$(<ship.err)" "look before you share it" gfp_flags
	local key event pairs
	mapfile -t pairs < <(sql 'SELECT DISTINCT key, event FROM samples JOIN sample_labels USING (labels)')
	((${#pairs[@]} > 10))
	for key in "${pairs[@]}"; do
		event=${key#*|} key=${key%|*}
		run -0 reported_by "$key" "$DB" "event:$event"
		[[ $output ]] || fail "opreport has no $key for $event"
		assert_equal "$(totals_by "$key" "length(host) != 1 AND concat(event, ':') LIKE '$event:%'")" \
			"$output"
	done
}

@test "release 1.0's tables keep loading, and its queries keep their answers, at each step of the upgrade" {
	start_cluster "$TESTS/frozen/fleet-1.0-tables.sql"
	local hosts=(a b c d) host step shard table before loads=0
	make_hosts 4
	make_waiters "${hosts[@]}"
	# To those queries, a module called [recorder] would be one of the kernel's.
	for host in "${hosts[@]}"; do
		sqlite3 "hosts/$host.db" "UPDATE app SET kind = 'recorder'; UPDATE run SET kernel_release = '6.1.0'"
	done
	for host in 1 2 3 4 "${hosts[@]}"; do
		ship_as_before 0 "$host"
	done
	before=$(old_answers 0)
	assert_contains "$before" $'[kernel]\t106\t106000000\t8' 'app;main;lock 16'
	assert_lacks "$before" '[recorder]'

	# Each step is a shard, and the lines of the manual's SQL that it runs.
	for step in none 0:1,2 1:1,2 0:3,4 1:3,4; do
		[[ $step == none ]] || documented_sql Upgrading | sed -n "${step#*:}p" | ask "${step%:*}" --multiquery
		for shard in 0 1; do
			for host in "${hosts[@]}"; do
				ship_as_before "$shard" $((++loads % 4 + 1))
				run -0 bounded opship --host 127.0.0.1 --port "${PORTS[shard]}" "hosts/$host.db"
				if [[ $step == 1:3,4 || $step == "$shard:3,4" ]]; then
					assert_lacks "$output" "without its labels"
				else
					assert_contains "$output" "hosts/$host.db is loaded without its labels" Upgrading
				fi
			done
			assert_equal "$(old_answers "$shard")" "$before"
		done
	done

	# Loading the files again has added their labels, and a merge keeps them.
	for step in before after; do
		assert_equal "$step $(totals_by state 1 | paste -sd ' ')" \
			"$step"' ["",180,180000000] ["runnable",20,20000000] ["sleeping",44,44000000]'
		for shard in 0 1; do
			ask "$shard" --query 'OPTIMIZE TABLE oplite.samples_local FINAL'
		done
	done
	assert_equal "$(old_answers 1)" "$before"

	# The result is what a new cluster gets.
	opexport --schema | sed 's/oplite\./fresh./g; s/EXISTS oplite/EXISTS fresh/' | ask 0 --multiquery
	for table in samples samples_local; do
		run -0 ask 0 --query "DESCRIBE fresh.$table"
		assert_equal "$(ask 0 --query "DESCRIBE oplite.$table")" "$output"
	done
}
