#!/usr/bin/env bats
# Names from the program's own file: the right one, or none.

# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/helpers.bash"

setup_file() {
	build "$BIN/steps" steps.c
}

# assert_layout FLAG...: the addresses are those that nm shows, and so are the names
assert_layout() {
	build program proportions.c "$@"
	record ./program 20000000
	local name address size
	for name in spin_three spin_one; do
		read -r address size _ < <(nm -S program | grep " $name$")
		assert_equal "$(distinct symbol "image = 'program' AND address BETWEEN
			printf('0x%016x', 0x$address) AND
			printf('0x%016x', 0x$address + 0x$size - 1)")" $name
	done
	assert_between "$(percent_where "symbol IN ('spin_three', 'spin_one')" \
		"image = 'program'")" 95 100
}

# assert_stub FLAG...: the place that the calls to strlen go to is strlen@plt
assert_stub() {
	build program plt.c -fno-builtin "$@"
	local stub
	stub=0x$(objdump -d --disassemble=call_strlen program |
		awk '/\t(call|bl)[ \t]/ && !/get_pc_thunk/ {
			sub(/.*\t(call|bl)[ \t]+/, ""); print $1; exit
		}')
	bounded operf -q -e page-faults:1 ./program $((stub - $(address_of call_strlen program)))
	assert_equal "$(sql "SELECT symbol, sum(count) >= 100 FROM samples
		WHERE image = 'program' AND address = printf('0x%016x', $stub)")" "strlen@plt|1"
}

# poke FILE OFFSET BYTES
poke() {
	printf '%b' "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# section_offset FILE SECTION
section_offset() {
	echo $((0x$(readelf -SW "$1" | sed 's/.*\] //' |
		awk -v name="$2" '$1 == name { print $4 }')))
}

# bats test_tags=quick
@test "link layouts: bfd" {
	assert_layout -fuse-ld=bfd
	assert_layout -fuse-ld=bfd -no-pie
	assert_layout -fuse-ld=bfd -static
	assert_layout -fuse-ld=bfd -static-pie
	assert_layout -fuse-ld=bfd -Wl,-z,noseparate-code,-z,max-page-size=0x200000
}

@test "link layouts: lld" {
	need_tools clang ld.lld
	COMPILER=clang assert_layout -fuse-ld=lld
	COMPILER=clang assert_layout -fuse-ld=lld -no-pie
	COMPILER=clang assert_layout -fuse-ld=lld -static-pie
}

@test "link layouts: mold" {
	need_tools mold
	assert_layout -fuse-ld=mold
	assert_layout -fuse-ld=mold -no-pie
}

@test "link layouts: 32 bits" {
	need_32_bit
	assert_layout -m32
	assert_layout -m32 -static
}

# bats test_tags=quick
@test "a stripped function is its file and address, and not the nearest export" {
	build_plugin full.so hidden -fno-toplevel-reorder
	strip -o stripped.so full.so
	record "$BIN/steps" load ./stripped.so call 60
	assert_spun "symbol = 'stripped.so+$(address_of hidden full.so)'" 60
	assert_contains "$(opreport --info)" stripped.so "it is stripped"
}

@test "a stripped function has its true start and size among very many" {
	# So much unwind data is read only an entry at a time.
	seq 15000 | awk '{ printf ".p2align 4\nf%d: .cfi_startproc\nnop\n.cfi_endproc\n", $1 }' >many.s
	build full steps.c many.s -Wl,-z,noexecstack
	strip -o bare full
	record ./bare first 30 second 30
	local name start size symbol
	for name in spin_first spin_second; do
		read -r start size _ < <(nm -S full | grep -w "$name")
		printf -v symbol 'bare+0x%x' "0x$start"
		assert_spun "symbol = '$symbol'" 30
		assert_equal "$(sql "SELECT size FROM symbol WHERE name = '$symbol'")" $((0x$size))
	done
}

@test "with no unwind data either, a stripped function still takes no export's name" {
	build_plugin bare.so hidden -s -fno-toplevel-reorder -fno-asynchronous-unwind-tables \
		-fno-unwind-tables
	record "$BIN/steps" load ./bare.so call 60
	assert_spun "image = 'bare.so' AND (symbol IS NULL OR symbol LIKE 'bare.so+0x%')" 60
}

@test "assembly: a symbol with no size counts, a label within a function and a gap do not" {
	need_x86_64
	build unsized.so unsized.S -shared
	record "$BIN/steps" load ./unsized.so call 200
	local name
	for name in with_label without_size unsized.so+0x%; do
		assert_between "$(percent_where "symbol LIKE '$name'" "image = 'unsized.so'")" 15 55
	done
	assert_none "symbol = 'inner_label'"
}

@test "aliases, folded functions and statics of one name" {
	need_tools ld.lld jq
	build other.o twins.c -c -DOTHER_HALF
	build twins twins.c other.o -ffunction-sections -fuse-ld=lld -Wl,--icf=all
	assert_equal "$(address_of folded_a twins)" "$(address_of folded_b twins)"
	record ./twins
	assert_spun "symbol = 'aliased'" 41
	assert_spun "symbol = 'folded_a'" 84
	assert_equal "$(sql "SELECT aliases FROM symbol WHERE name IN ('aliased', 'folded_a')
		ORDER BY name")" $'aliased_too __aliased_internal\nfolded_b'
	assert_equal "$(opreport -l --format=json | jq -r \
		'.rows[] | select(.symbol == "work").address' |
		sort)" "$(nm twins | sed -n 's/^0*\(.*\) t work$/0x\1/p' | sort)"
}

@test "PLT stubs: bfd" {
	assert_stub
	assert_stub -no-pie
	assert_stub -Wl,-z,now
	assert_stub -DTAKE_ADDRESS
	assert_stub -static
}

@test "PLT stubs: .plt.sec, and none at all" {
	need_x86_64
	assert_stub -fcf-protection -Wl,-z,ibtplt
	assert_contains "$(readelf -SW program)" .plt.sec
	build program clock_calls.c -fno-plt
	record ./program
	has_committed "image = 'program' AND symbol = 'main'"
	assert_none "image = 'program' AND symbol = 'clock_gettime@plt'"
}

@test "PLT stubs: lld and mold" {
	need_tools ld.lld mold
	assert_stub -fuse-ld=lld
	assert_stub -fuse-ld=mold
	assert_stub -fuse-ld=mold -DTAKE_ADDRESS
}

@test "PLT stubs: 32 bits" {
	need_32_bit
	assert_stub -m32
	assert_stub -m32 -fno-pie -no-pie
}

@test "the vDSO is named" {
	build program clock_calls.c
	record ./program
	assert_between "$(percent_where "image = '[vdso]'" "mode = 'user'")" 10 100
	assert_between "$(percent_where "symbol LIKE '%clock_gettime%'" "image = '[vdso]'")" 90 100
}

@test "the 32-bit vDSO is named from its own image" {
	need_32_bit
	build wide clock_calls.c
	build narrow clock_calls.c -m32
	start_recorder operf "${TIMER[@]}" sh -c "./wide; while ! test -e go; do ./narrow; done"
	wait_until has_committed "app = 'narrow' AND image = '[vdso]'"
	touch go
	finish "$RECORDER"
	assert_equal "$(distinct build_id "image = '[vdso]' AND build_id IS NOT NULL" | wc -w)" 2
	assert_between "$(percent_where "symbol LIKE '%clock_gettime%'" \
		"image = '[vdso]' AND app = 'narrow'")" 90 100
}

@test "a file with no build id is known by its content" {
	build_plugin a.so hot_in_a -Wl,--build-id=none
	build_plugin b.so hot_in_b -Wl,--build-id=none
	cp a.so copy.so
	record "$BIN/steps" load ./a.so call 20 load ./b.so call 20 load ./copy.so call 20
	assert_equal "$(distinct "image, symbol" "symbol LIKE 'hot_in%'")" \
		"a.so|hot_in_a b.so|hot_in_b copy.so|hot_in_a"
	assert_equal "$(distinct build_id "symbol = 'hot_in_a'" | wc -w)" 1
	assert_equal "$(distinct build_id "symbol LIKE 'hot_in%'" | wc -w)" 2
}

@test "damage to what the loader does not read costs names at most" {
	build_plugin whole.so hot -g
	local steps=() section size i files=()
	size=$(stat -c %s whole.so)
	for section in .symtab .strtab .shstrtab .debug_info .debug_abbrev .debug_line .eh_frame; do
		cp whole.so "bad$section.so"
		poke "bad$section.so" "$(section_offset whole.so $section)" \
			"$(printf '\\xff%.0s' {1..48})"
	done
	head -c "$(section_offset whole.so .debug_info)" whole.so >bad.truncated.so
	head -c $((size - 100)) whole.so >bad.short.so
	# The fields of the ELF header that describe the section table.
	for i in 40 47 58 60 62; do
		cp whole.so "bad.header$i.so"
		poke "bad.header$i.so" $i '\xf7'
	done
	files=(bad.*.so)
	for i in "${files[@]}"; do
		steps+=(load "./$i" call 10)
	done
	record "$BIN/steps" "${steps[@]}"
	assert_equal "$(distinct image "image LIKE 'bad.%'")" "${files[*]}"
	assert_between "$(percent_where \
		"coalesce(symbol, 'hot') = 'hot' OR symbol LIKE 'bad.%+0x%'" \
		"image LIKE 'bad.%'")" 98 100
	bounded opreport -dg --image-path .
}

@test "C++ names are demangled" {
	need_tools c++ jq
	COMPILER=c++ build program mangled.cpp
	record ./program
	assert_spun "symbol = 'shapes::overloaded(int)'
		AND linker_name = '_ZN6shapes10overloadedEi'" 31
	assert_spun "symbol = 'shapes::overloaded(char const*, double)'" 32
	assert_contains "$(opreport -l)" \
		"shapes::Grid<int>::fill(std::vector<int, std::allocator<int> > const&) const"
}

@test "Rust names are demangled, in both manglings" {
	need_tools rustc
	rustc -O -o program "$WORKLOADS/mangled.rs"
	record ./program
	assert_between "$(percent_where "symbol IN ('mangled::shapes::Grid::fill',
		'<mangled::shapes::Grid>::fill')" "mode = 'user'")" 80 100
	rustc -O -C symbol-mangling-version=v0 -o program "$WORKLOADS/mangled.rs"
	record ./program
	assert_between "$(percent_where "symbol = '<mangled::shapes::Grid>::fill'" \
		"mode = 'user'")" 80 100
}
