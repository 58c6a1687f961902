#!/bin/sh
# Loads a profile into ClickHouse. It suits operf --on-rotate, which tries again if this fails.
set -eu

# Our other commands are beside this one, under the same prefix and suffix.
name=${0##*/}
prefix='' suffix=''
case $name in *opship*) prefix=${name%opship*} suffix=${name##*opship} ;; esac
opexport=$(dirname "$0")/${prefix}opexport$suffix
[ -x "$opexport" ] || opexport=${prefix}opexport$suffix

usage() {
	cat <<-EOF
		Usage: $name [CLICKHOUSE_CLIENT_OPTION]... FILE...
		Loads profiles into the table oplite.samples. Loading one again changes nothing.

		  -h, --help     show this help
		  -v, --version  show the version

		Example:
		  ${prefix}operf$suffix --system-wide --daemon --rotate 10m --on-rotate '$name --host clickhouse1'
	EOF
}

case "$#,${1-}" in
1,-h | 1,--help)
	usage
	exit
	;;
1,-v | 1,--version)
	echo "$name: @PACKAGE_STRING@"
	exit
	;;
0,)
	usage >&2
	exit 1
	;;
esac

# Takes the last argument off the list.
left=$#
for file; do
	shift
	left=$((left - 1))
	[ "$left" -eq 0 ] || set -- "$@" "$file"
done

# The client would ignore a further profile among its options, so each gets a turn of its own.
for before; do :; done
case ${before-} in
*.db)
	sh "$0" "$@"
	for word; do
		shift
		case $word in *.db) ;; *) set -- "$@" "$word" ;; esac
	done
	;;
esac

if [ ! -e "$file" ]; then
	echo "$name: there is no file $file; the profile comes last, after the client's options" >&2
	exit 1
fi
if ! command -v clickhouse-client >/dev/null; then
	echo "$name: clickhouse-client is not in PATH; install the package of that name" >&2
	exit 1
fi

# Not a pipe, which would hide a failed export. The file has no name, so nothing can leave it behind.
rows=$(mktemp)
# shellcheck disable=SC2094
exec 3>"$rows" 4<"$rows"
rm "$rows"
# Names from a server could differ from one try to the next, and the rows with them.
DEBUGINFOD_URLS='' "$opexport" --format=clickhouse --db "$file" >&3
[ -s /proc/self/fd/4 ] || exit 0

# A table from release 1.0 has no columns for labels, and current servers would drop them silently.
if grep -qF ',"label_sets.keys":' /proc/self/fd/4; then
	columns=$(clickhouse-client "$@" --query 'DESCRIBE TABLE oplite.samples FORMAT TabSeparated' </dev/null)
	case $columns in
	*label_sets.keys*) ;;
	*)
		echo "$name: warning: oplite.samples has no column label_sets, so $file is loaded without" \
			"its labels; add the column as \"Upgrading\" in fleet.md says, and load the file again" >&2
		set -- "$@" --input_format_skip_unknown_fields=1
		;;
	esac
fi

# Without the setting, the client would succeed before the rows had reached their shard.
exec clickhouse-client "$@" --insert_distributed_sync=1 \
	--query 'INSERT INTO oplite.samples FORMAT JSONEachRow' <&4
