#!/usr/bin/env bats
# Names and lines from a debuginfod server, at report time.

load made_up

# Records a stripped program, whose debug file is in ./served.
record_stripped() {
	mkdir served
	cat >spin.c <<-'EOF'
		static volatile long sum;
		static __attribute__((noinline)) void hidden(void)
		{
			for (long i = 0; i < 30000000; i++) sum += i;
		}
		int main(void)
		{
			hidden();
		}
	EOF
	cc -O1 -g -Wl,--build-id -o served/spin spin.c
	strip -o spin served/spin
	record ./spin
	ID=$(distinct build_id "image = 'spin'")
	export DEBUGINFOD_CACHE_PATH=$PWD/cache
}

# debuginfod listens on every interface, so it gets a network that has only a loopback.
start_server() {
	need_tools debuginfod unshare nsenter ip curl
	unshare -rn true || cannot_run_here "it needs a network namespace"
	start unshare -rn sh -c 'ip link set lo up && exec debuginfod -p 8002 -d index.sqlite -F served' \
		>server.log 2>&1
	SERVER=$!
	wait_until grep -q 'started http server' server.log
	wait_until beside_server curl -sfo /dev/null "http://127.0.0.1:8002/buildid/$ID/debuginfo"
}

beside_server() {
	DEBUGINFOD_URLS=http://127.0.0.1:8002 bounded nsenter -t "$SERVER" -U -n --preserve-credentials "$@"
}

start_silent_server() {
	build silent_server silent_server.c
	start ./silent_server >port.txt
	wait_until test -s port.txt
	DEBUGINFOD_URLS=http://127.0.0.1:$(<port.txt)
	export DEBUGINFOD_URLS DEBUGINFOD_CACHE_PATH=$PWD/cache
	# At its time limit libdebuginfod 0.188 calls dprintf on descriptor -1, and glibc leaks a buffer.
	echo leak:_IO_file_doallocate >leaks.txt
	export LSAN_OPTIONS=suppressions=$PWD/leaks.txt:print_suppressions=0
}

two_stripped_images() {
	make_profile "UPDATE image SET names = 'exports', build_id = 'abcdef0' || id" <<-'EOF'
		1|/opt/demo/app|/opt/demo/libcold.so|a
		9|/opt/demo/app|/opt/demo/libhot.so|b
	EOF
}

@test "a server supplies names and lines, even of a program that is gone" {
	record_stripped
	start_server
	assert_contains "$(hottest_reported)" "spin+0x"
	assert_contains "$(beside_server opreport -l --debuginfod-limit 0 2>&1)" "spin+0x"
	[[ ! -e cache ]]
	assert_contains "$(beside_server opexport)" "spin;hidden "
	rm -r spin cache
	assert_equal "$(beside_server opreport --by=symbol,line --format=json |
		jq -r '.rows[0] | "\(.symbol) \(.file):\(.line)"')" "hidden spin.c:4"
}

@test "a download of another build is refused" {
	record_stripped
	start_server
	beside_server opreport -l >/dev/null
	rm -f "cache/$ID/debuginfo"
	cc -O2 -g -Wl,--build-id -o "cache/$ID/debuginfo" spin.c
	run -0 beside_server opreport -l
	assert_contains "$output" "it is another build"
	assert_contains "$output" "spin+0x"
}

@test "a silent server costs the limit once, which goes to the hottest image" {
	two_stripped_images
	start_silent_server
	local began=$SECONDS
	bounded opreport -l --debuginfod-limit 1s >report.out 2>report.err
	((SECONDS - began < 10))
	assert_equal "$(grep -c debuginfod report.err)" 1
	assert_contains "$(<report.err)" "gave up on debuginfod at libhot.so"
	assert_contains "$(<report.out)" libcold.so
	# The server did not say that it lacks the file, so the next report asks again.
	assert_contains "$(bounded opreport -l --debuginfod-limit 1s 2>&1)" "gave up on debuginfod at libhot.so"
}

@test "progress is shown on a terminal" {
	need_tools script
	two_stripped_images
	start_silent_server
	assert_contains "$(bounded script -qec 'opreport -l --debuginfod-limit 1s' /dev/null </dev/null)" \
		"Downloading debug data for libhot.so"
}

@test "neither the recorder nor a report without names asks a server" {
	start_silent_server
	record_stripped
	bounded opreport >/dev/null
	[[ ! -e cache ]]
}
