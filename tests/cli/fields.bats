#!/usr/bin/env bats
# Tracepoints' fields as filters, labels and weights, and the interrupt context.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

WRITE=syscalls:sys_enter_write
# 30 writes of 10 bytes to descriptor 7, and 5 of 1,000 bytes to descriptor 8.
WRITER=(./python -S -c '
import os
for fd, times, size in (7, 30, 10), (8, 5, 1000):
    os.dup2(os.open("/dev/null", os.O_WRONLY), fd)
    for _ in range(times):
        os.write(fd, bytes(size))')
# A ring that holds all of a test's records, so that none is lost while the recorder waits for a CPU.
WHOLE_RUN=(--ring-pages 4096)

need_tracepoints() {
	need_root
	need_tools python3
	# The one in PATH may be a script, which would make writes of its own.
	ln -s "$(python3 -S -c 'import sys; print(sys.executable)')" python
	bounded ocount -e "$WRITE" true >/dev/null 2>&1 || cannot_run_here "it needs tracepoints"
}

# rows KEYS [SPECIFICATION]...: samples, weight and keys of each row, on one line
rows() {
	opreport --by="$1" "${@:2}" --format=csv 2>/dev/null | tail -n +2 | cut -d , -f 2,3,5- | xargs
}

@test "writes are grouped by descriptor and weighed by their bytes" {
	need_tracepoints
	run -0 bounded operf -e $WRITE --keys fd,count --weight count "${WRITER[@]}"
	assert_contains "$output" "--by=fd,count"
	assert_equal "$(rows fd)" "5,5000,0x00000008 30,300,0x00000007"
	assert_equal "$(rows count fd:7)" "30,300,0x0000000a"
	assert_equal "$(rows fd field.count:1000)" "5,5000,0x00000008"
	run -0 opreport --by=fd
	assert_contains "$output" "weighted by count" " 5000 "
	run -0 opreport --info
	assert_contains "$output" "the field count, which adds up to 5,300"
}

@test "a filter is for the event before it, holds in children, and shows in reports" {
	need_tracepoints
	bounded operf -q -e $WRITE --filter 'fd >= 7' --filter 'count < 100' \
		-e syscalls:sys_exit_write --filter 'ret == 1000' sh -c '"$@"; true' sh "${WRITER[@]}"
	assert_equal "$(count_where "event = '$WRITE'") $(count_where "event != '$WRITE'")" "30 5"
	run -0 opreport --info
	assert_contains "$output" "(fd >= 7) && (count < 100)"
}

@test "a sample of every fifth hit weighs five times its field, and an error weighs nothing" {
	need_tracepoints
	bounded taskset -c 0 operf -q -e $WRITE:5 --filter 'fd == 7' --weight count "${WRITER[@]}"
	assert_equal "$(sql 'SELECT sum(count), sum(weight) FROM samples')" "6|300"
	bounded operf -q -e syscalls:sys_exit_write --weight ret \
		sh -c 'exec 2>&-; echo four >/dev/null; echo lost >/dev/full; true'
	assert_equal "$(sql 'SELECT sum(count) > 1, sum(weight) FROM samples')" "1|5"
}

@test "runs with different weights do not share a column" {
	need_tracepoints
	bounded operf -q -e $WRITE --weight count "${WRITER[@]}"
	bounded operf -q --append -e $WRITE "${WRITER[@]}"
	assert_equal "$(rows mode | tr ' ' '\n' | cut -d , -f 1,2 | xargs)" "35,5300 35,35"
}

@test "fields called pid and comm stay apart from the keys of those names" {
	need_tracepoints
	cp "$(command -v sleep)" victim
	# shellcheck disable=SC2016 # for the inner shell
	run -0 bounded operf -e signal:signal_generate --filter 'sig == 15' --keys pid,comm sh -c '
		./victim 60 & echo $! >pid
		until [ "$(cat /proc/$!/comm)" = victim ]; do :; done
		kill $!'
	assert_contains "$output" "--by=field.pid,field.comm"
	assert_equal "$(rows comm,field.comm field.comm:victim)" "1,1,sh,victim"
	[[ $(readlink /proc/self/ns/pid) != 'pid:[4026531836]' ]] ||
		assert_equal "$(rows field.pid)" "1,1,$(<pid)"
}

@test "flags, symbols and code addresses have their names" {
	need_tracepoints
	bounded operf -q -e kmem:kmalloc,sock:inet_sock_set_state \
		--keys gfp_flags,call_site,newstate,saddr ./python -S -c '
import os, socket
os.pipe()
socket.create_server(("127.0.0.1", 0))'
	assert_contains "$(rows newstate,saddr)" ",TCP_LISTEN,127.0.0.1"
	assert_contains "$(rows gfp_flags)" "GFP_KERNEL_ACCOUNT|__GFP_ZERO"
	assert_contains "$(rows call_site)" ",alloc_pipe_info+0x"
	assert_equal "$(sql "SELECT count(*) FROM label WHERE value GLOB '0xffff*'")" 0
}

@test "a mistyped field or a bad filter lists the real fields, and runs nothing" {
	need_tracepoints
	local option
	for option in --keys=bytes --weight=bytes '--filter=bytes > 1' '--filter=fd >'; do
		run ! bounded operf -e $WRITE "$option" touch ran
		assert_contains "$output" "${option%%=*}: " "the fields of $WRITE are" "fd, buf, count"
	done
	run ! bounded operf -e $WRITE --weight buf touch ran
	assert_contains "$output" "cannot be added up"
	run ! bounded operf -e $WRITE -e cpu-clock --filter 'fd == 1' touch ran
	assert_contains "$output" "must follow the -e of a tracepoint"
	run ! bounded operf --context "${TIMER[@]}" touch ran
	assert_contains "$output" "--context needs samples of kernel mode"
	[[ ! -e ran && ! -e oprofile_data/current.db ]]
}

@test "opimport keeps the fields of a file or a pipe, but no pointers unless asked" {
	need_tracepoints
	need_tools perf
	bounded perf record --quiet -e $WRITE "${WRITER[@]}"
	run -0 opimport perf.data
	assert_contains "$output" "not kept as labels: buf"
	assert_lacks "$output" "dropped from each sample"
	assert_equal "$(rows fd,count)" "30,30,0x00000007,0x0000000a 5,5,0x00000008,0x000003e8"
	run ! opreport --by=buf
	run ! opimport perf.data --keys bytes
	assert_contains "$output" "fd, buf, count"
	bounded perf record --quiet -o - -e $WRITE "${WRITER[@]}" |
		opimport -q - --keys fd,buf --weight count
	assert_equal "$(rows fd)" "5,5000,0x00000008 30,300,0x00000007"
	assert_contains "$(rows buf)" ",0x"
}

@test "opimport bounds a number that is different in every sample" {
	need_tracepoints
	need_tools perf
	bounded perf record --quiet -e $WRITE ./python -S -c '
import os
fd = os.open("/dev/null", os.O_WRONLY)
for size in range(1500):
    os.write(fd, bytes(size))'
	opimport -q perf.data
	assert_equal "$(rows fd 'field.count:[[]other]' | cut -d , -f 1)" 500
	opimport -q perf.data --keys count
	assert_equal "$(sql "SELECT count(*) FROM label")" 1500
}

@test "opimport hides kernel addresses in numbers that nobody named, and exports name their fields" {
	need_tracepoints
	need_tools perf
	bounded perf record --quiet -e syscalls:sys_enter_lseek,sched:sched_process_exec ./python -S -c '
import os
fd = os.open("/dev/null", os.O_RDONLY)
for offset in 0xffffccf3c0000000 - 2**64, 0xffffffff9a123456 - 2**64, -4242:
    os.lseek(fd, offset, 0)'
	opimport -q perf.data
	assert_equal "$(rows offset 'offset:[kernel address]')" "2,2,[kernel address]"
	assert_equal "$(rows offset offset:-4242)" "1,1,0xffffffffffffef6e"
	assert_equal "$(sql "SELECT count(*) FROM label WHERE value GLOB '*ccf3c0*' OR value GLOB '*9a123456*'")" 0
	local file
	for file in p.html p.pprof p.trace.json; do
		run -0 opexport -o $file
		assert_contains "$output" "look before you share it" filename offset
	done
	run -0 opexport -o p.folded event:sched:sched_process_exec
	assert_lacks "$output" "look before you share it"
	opimport -q perf.data --keys offset
	assert_contains "$(rows offset)" 0xffffccf3c0000000
}

@test "a place in a binary is one value wherever it is loaded, and stripped code has one offset" {
	need_tracepoints
	bounded ocount -e exceptions:page_fault_user true >/dev/null 2>&1 || skip "only x86 has the tracepoint"
	# shellcheck disable=SC2016 # for the inner shell
	bounded operf -q "${WHOLE_RUN[@]}" -e exceptions:page_fault_user --keys ip \
		sh -c 'for i in $(seq 400); do /bin/true; done'
	assert_equal "$(sql "SELECT count(*) < 2000, sum(value = '[other]') FROM label")" "1|0"
	need_tools strip
	echo 'char page[8192]; int main(void) { return page[5000] = 0; }' | "${CC:-cc}" -x c -o bare -
	strip bare
	bounded operf -q -e exceptions:page_fault_user --keys ip ./bare
	local shown
	shown=$(rows ip 'ip:bare*' | tr ' ' '\n' | cut -d , -f 3 | sort)
	assert_contains "$shown" "bare+0x"
	assert_equal "$(grep -c '+.*+' <<<"$shown")" 0
	assert_equal "$(sql "SELECT DISTINCT value FROM sample_labels WHERE value GLOB 'bare*'" | sort)" "$shown"
}

@test "values and combinations are bounded, and reports say so" {
	need_tracepoints
	bounded operf -q "${WHOLE_RUN[@]}" -e syscalls:sys_enter_lseek --filter 'fd == 99' \
		--keys offset,whence ./python -S -c '
import os
for whence in range(6):
    for offset in range(10100):
        try:
            os.lseek(99, offset, whence)
        except OSError:
            pass'
	assert_equal "$(rows offset offset:5000)" "6,6,0x00001388"
	assert_equal "$(rows offset 'offset:[other]')" "600,600,[other]"
	assert_equal "$(sql "SELECT count(*) FROM label WHERE key = 'whence' AND value != '[overflow]'")" 50000
	run -0 opreport --by=offset
	assert_contains "$output" "warning: offset had too many values"
	run -0 opreport whence:4
	assert_contains "$output" "over 50,000 combinations" "of whence may be under [overflow]"
	run ! opreport offset:10050
	assert_contains "$output" "warning: offset had too many values"
	run -0 opreport
	assert_lacks "$output" "[other]"
}

@test "each sample keeps its field's weight exactly, also through a merge" {
	need_tracepoints
	bounded operf -q -e $WRITE --weight count ./python -S -c '
import os
fd = os.open("/dev/null", os.O_WRONLY)
for size in 1234, 1000000, 10240, 1234, 0, 7654321:
    os.write(fd, bytes(size))'
	local query='SELECT weight FROM timed_samples ORDER BY weight'
	assert_equal "$(sql "$query" | xargs)" "0 1234 1234 10240 1000000 7654321"
	assert_equal "$(sql 'SELECT sum(length(times)) FROM sample_time')" 12
	run -0 opexport --format=perf-script
	assert_contains "$output" " 1234 " " 10240 " " 1000000 " " 7654321 "
	opimport -q oprofile_data/current.db --db merged.db
	assert_equal "$(DB=merged.db sql "$query" | xargs)" "0 1234 1234 10240 1000000 7654321"
}

@test "a value that exists is no pattern, and a negative number matches its hexadecimal form" {
	need_tracepoints
	bounded operf -q -e task:task_rename,syscalls:sys_exit_chdir --keys newcomm,ret ./python -S -c '
import os
for name in "h", "[hi]":
    with open("/proc/self/comm", "w") as comm:
        comm.write(name)
    try:
        os.chdir("missing")
    except OSError:
        pass'
	assert_equal "$(rows newcomm 'newcomm:[hi]')" "1,1,[hi]"
	assert_equal "$(rows newcomm 'newcomm:[gh]')" "1,1,h"
	run ! opreport 'newcomm:[other]'
	assert_equal "$(rows comm,ret 'comm:[hi]' ret:-2)" "1,1,[hi],0xfffffffffffffffe"
}

@test "a thread has its new name from the exec's COMM record on, as in perf" {
	need_tracepoints
	need_tools perf
	bounded perf record --quiet -e kmem:kmem_cache_alloc env sh -c '/bin/true; /bin/true; :'
	opimport -q perf.data
	assert_equal "$(sql "SELECT count(*) FROM app WHERE name = 'env'")" 1
	assert_equal "$(rows comm | tr ' ' '\n' | cut -d , -f 1,3 | sort)" \
		"$(perf script -F comm | sort | uniq -c | awk '{ print $1 "," $2 }' | sort)"
}

@test "--context shows that loopback packets are received in a softirq, with or without stacks" {
	need_tracepoints
	local stacks
	for stacks in --no-lines --callgraph=fp; do
		bounded operf -q --context $stacks -e net:netif_receive_skb,net:net_dev_queue \
			--filter 'len > 1200 && len < 1300' ./python -S -c '
import socket
own = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
own.bind(("127.0.0.1", 0))
for _ in range(20):
    own.sendto(bytes(1234), own.getsockname())'
		assert_equal "$(rows context event:net:net_dev_queue)" "20,20,task"
		# ksoftirqd, which is not recorded, may receive some.
		assert_equal "$(rows context event:net:netif_receive_skb | cut -d , -f 3-)" "softirq NET_RX"
	done
}
