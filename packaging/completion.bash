# Bash completion for oplite's commands. It keeps no lists: options, their values and the tags of
# specifications come from --help, and events from ophelp.
# shellcheck shell=bash

# Another of the commands: beside the one that was typed, or else on PATH.
_oplite_run() {
	local name=$1
	[[ $program != */* || ! -x ${program%/*}/$name ]] || name=${program%/*}/$name
	"$name" "${@:2}" 2>/dev/null
}

# Fills `takes` with the argument of each option, and `meanings` with its words of help.
_oplite_read_options() {
	local line long='' short=''
	local row='^  (-.,|   ) (--[a-z-]+)(\[=[^ ]+| [A-Z][^ ]*)? +(.*)'
	while IFS= read -r line; do
		if [[ $line =~ $row ]]; then
			short=${BASH_REMATCH[1]%[, ]} long=${BASH_REMATCH[2]}
			takes[$long]=${BASH_REMATCH[3]# } meanings[$long]=${BASH_REMATCH[4]}
			[[ $short != -* ]] || letters[$short]=$long
		elif [[ $long && $line =~ ^\ {8,}(.*) ]]; then
			meanings[$long]+=" ${BASH_REMATCH[1]}"
		else
			long=''
		fi
	done <<<"$help"
}

# Sets `option` to the long name of the word's option, if the next word is that one's value.
_oplite_awaited_option() {
	local word=$1 i
	option=''
	if [[ $word == --?* ]]; then
		[[ ${takes[$word]-} != [A-Z]* ]] || option=$word
	elif [[ $word == -?* ]]; then
		for ((i = 1; i < ${#word}; i++)); do
			option=${letters[-${word:i:1}]-}
			[[ $option && ${takes[$option]} == [A-Z]* ]] && break
		done
		((i == ${#word} - 1)) || option=''
	fi
}

# Moves what is typed, up to the last of these characters, from `cur` to `typed`.
_oplite_pass() {
	local rest=${cur##*["$1"]}
	typed+=${cur%"$rest"} cur=$rest
}

# Offers the lines of standard input that begin with `cur`; if none does, then in any case.
_oplite_offer() {
	local word alike=() before=${#COMPREPLY[@]}
	while IFS= read -r word; do
		if [[ $word && $word == "$cur"* ]]; then
			COMPREPLY+=("$word")
		elif [[ $word && ${word,,} == "${cur,,}"* ]]; then
			alike+=("$word")
		fi
	done
	((${#COMPREPLY[@]} > before)) || COMPREPLY+=("${alike[@]}")
}

_oplite_event_names() {
	_oplite_run ophelp "$@" | sed -nE 's/: \(counter: .*//p; s/^\tAlso called //p' | tr -s ', ' '\n'
}

_oplite_events() {
	_oplite_pass ',{'
	_oplite_offer < <(_oplite_event_names)
	((${#COMPREPLY[@]})) || [[ ! $cur ]] || _oplite_offer < <(_oplite_event_names --search "$cur")
	[[ ${#COMPREPLY[@]} == 0 && $cur == ?*:* ]] || return 0

	local event=${cur##*::}
	event=${event%%:*}
	_oplite_pass :
	_oplite_offer < <(_oplite_run ophelp --search "$event" | awk -v event="${event^^}:" '
		/^[^\t]/ { name = toupper($1); sub(/.*::/, "", name) }
		name == event && $2 ~ /^\(name=/ { print substr($2, 7, length($2) - 7) }')
}

# The words of a help such as "text, csv (the default) or json". A list ends at a comma or with
# the help, which tells it from a clause such as "these CPUs, such as 0".
_oplite_listed_words() {
	local list='([a-z_-]+(, [a-z_-]+)+( (or|and) [a-z_-]+)?)(,|$)'
	[[ $(sed -E 's/ \([^)]*\)//g' <<<"$1") =~ $list ]] &&
		sed -E 's/, | or | and /\n/g' <<<"${BASH_REMATCH[1]}"
}

_oplite_value() {
	local argument=${takes[$1]-}
	argument=${argument#[[]=}
	argument=${argument%]}
	[[ $argument != *,... && $argument != LIST ]] || _oplite_pass ,
	case $1:$argument in
	*:EVENT*) _oplite_events ;;
	*:A/B) _oplite_pass / && _oplite_events ;;
	*:FILE*) _filedir ;;
	*:DIR*) _filedir -d ;;
	*:PID*) _oplite_offer < <(cd /proc && compgen -G '[0-9]*') ;;
	*:TID*) _oplite_offer < <(compgen -G '/proc/[0-9]*/task/*' | sed 's,.*/,,') ;;
	*:COMMAND) _oplite_offer < <(compgen -c -- "$cur") ;;
	--cgroup:*)
		_oplite_offer < <(compgen -d -S / -- "/sys/fs/cgroup/${cur#/}" |
			sed "s,^/sys/fs/cgroup/,${cur%%[!/]*},")
		;;
	*:*[a-z]*) _oplite_offer < <(tr '|' '\n' <<<"$argument" | grep '^[a-z]') ;;
	*:FORMAT | *:HOW | *:METHOD | *:WHEN | *:KEY* | *:KIND* | *:LIST)
		_oplite_offer < <(_oplite_listed_words "${meanings[$1]}")
		;;
	esac
}

_oplite_specification() {
	case $cur in
	event:*) _oplite_pass : && _oplite_events ;;
	session:* | session-exclude:*)
		_oplite_pass ':,'
		__expand_tilde_by_ref session_dir
		_oplite_offer < <(compgen -f -X '!*.db' -- "$session_dir/" | sed 's,.*/,,; s,\.db$,,')
		;;
	archive:*) _oplite_pass : && _filedir -d ;;
	db:* | *image*:*) _oplite_pass ':,' && _filedir ;;
	*:*) ;;
	*)
		local tags
		tags=$([[ $help == *SPECIFICATION* ]] && _oplite_run opreport --help || echo "$help")
		_oplite_offer < <(grep -oE '\b[a-z-]+:[A-Z]' <<<"$tags" | sed 's/.$//' | sort -u)
		_filedir
		;;
	esac
}

# Hands the line from words[$1] on to the completion of the command that is to be profiled.
_oplite_delegate() {
	local IFS='' i joined=''
	# COMP_WORDS is split at = and : too, so the same word has another index there.
	for ((i = 0; i < COMP_CWORD; i++)); do
		[[ $joined != "${words[*]:0:$1}" ]] || break
		joined+=${COMP_WORDS[i]}
	done
	IFS=$' \t\n'
	_command_offset "$i"
}

_oplite() {
	# shellcheck disable=SC2034 # _init_completion sets prev.
	local cur prev words cword
	_init_completion -n =: || return
	local program=${words[0]} help typed='' option='' session_dir=oprofile_data options_ended='' i
	local -A takes=() meanings=() letters=()
	__expand_tilde_by_ref program
	help=$("$program" --help 2>/dev/null) || return
	_oplite_read_options
	local usage=${help%%$'\n\n'*}

	for ((i = 1; i < cword; i++)); do
		if [[ $option ]]; then
			[[ $option != --session-dir ]] || session_dir=${words[i]}
			option=''
		elif [[ ${words[i]} == -- && ! $options_ended ]]; then
			options_ended=yes
		elif [[ ${words[i]} == -* && ! $options_ended ]]; then
			[[ ${words[i]} != --session-dir=* ]] || session_dir=${words[i]#*=}
			_oplite_awaited_option "${words[i]}"
		elif [[ $usage == *COMMAND* ]]; then
			_oplite_delegate "$i"
			return
		fi
	done

	if [[ $option ]]; then
		_oplite_value "$option"
	elif [[ $cur == --*=* && ! $options_ended ]]; then
		typed=${cur%%=*}= cur=${cur#*=}
		_oplite_value "${typed%=}"
	elif [[ $cur == -* && ! $options_ended ]]; then
		_oplite_offer < <(printf '%s\n' "${!takes[@]}")
	elif [[ $usage == *EVENT* ]]; then
		_oplite_events
	elif [[ $usage == *SPECIFICATION* || ($usage == *session:* && $cur == *:*) ]]; then
		_oplite_specification
	elif [[ $usage == *COMMAND* ]]; then
		_oplite_delegate "$cword"
		[[ $usage != *session:* ]] || _oplite_specification
	else
		_filedir
	fi

	[[ ${#COMPREPLY[@]} != 1 || ${COMPREPLY[0]} != *[:/] ]] || compopt -o nospace
	# Readline replaces only what follows the last = or : of the word.
	local whole=$typed$cur breaks=${COMP_WORDBREAKS//[^=:]/} kept=''
	[[ ! $breaks ]] || kept=${whole%"${whole##*["$breaks"]}"}
	for i in "${!COMPREPLY[@]}"; do
		whole=$typed${COMPREPLY[i]}
		COMPREPLY[i]=${whole:${#kept}}
	done
}

complete -F _oplite ocount opannotate oparchive operf opexport opgprof ophelp opimport opreport \
	opship optime optop
