# Adds call timings to a made-up profile.
# shellcheck shell=bash

# time_calls CALLER:CALLEE:CALLS...: for stacks that the profile has. Each call takes 10 ns.
time_calls() {
	local each caller callee calls
	for each; do
		IFS=: read -r caller callee calls <<<"$each"
		sqlite3 -bail oprofile_data/current.db "
			UPDATE run SET origin = 'optime' WHERE id = 1;
			INSERT INTO probe(run, kind, name, image, image_path, address, line, missed, cost, inner_cost)
				VALUES (1, 'function', '$callee', 'app', '/opt/demo/app', 0, 0, 0, 0, 0);
			CREATE TEMP VIEW named AS SELECT stack.id, parent, name FROM stack
				JOIN frame ON frame.id = frame JOIN symbol ON symbol.id = symbol;
			INSERT INTO timing(probe, task, cpu, stack, calls, timed, errors, wall, on_cpu, self,
					shortest, longest)
				SELECT (SELECT max(id) FROM probe), 1, 0, callee.id, $calls, $calls, 0, 10 * $calls, 0,
					10 * $calls, 10, 10
				FROM named callee JOIN named caller ON caller.id = callee.parent
				WHERE caller.name = '$caller' AND callee.name = '$callee' LIMIT 1"
	done
}
