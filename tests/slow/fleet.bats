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
	for n in {1..100}; do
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

# documented_query HEADING: runs the SQL under that heading of the manual
documented_query() {
	ask 1 --query "$(awk -v heading="### $1" '$0 == heading { found = 1 } copying && /^```/ { exit }
		copying { print } found && /^```sql/ { copying = 1 }' "$SOURCE/doc/fleet.md")"
}

@test "a hundred hosts' totals equal opreport's after a shard's failure and repeated loads" {
	need_tools clickhouse-server clickhouse-client ss
	choose_ports
	start_shard 0
	start_shard 1
	make_hosts
	for shard in 0 1; do
		await_shard "$shard"
		opexport --schema | ask "$shard" --multiquery
	done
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
	diff -u <(opexport hosts | sed 's/$/000000/' | sort) <(documented_query 'Folded stacks for a flame graph' | sort)

	# Neither of these reaches the server.
	sqlite3 hosts/1.db 'DELETE FROM sample; DELETE FROM total'
	ship 1
	echo text >hosts/1.db
	run ! ship 1
	assert_contains "$(<ship.err)" "hosts/1.db is not an oplite profile"
}
