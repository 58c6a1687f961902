// operf --jit has every Node.js thread require this file first, so even an old one must parse it.
'use strict';

// As in daemon/runtimes/node_switch.c.
const PERF_OPTIONS = /(oplite-node\.cjs"?) --perf-basic-prof --perf-prof( --interpreted-frames-native-stack)?/;
const OLDEST_NODE = 14;

function switchOn() {
	const variable = process.env.NODE_OPTIONS || '';
	const inherited = variable.replace(PERF_OPTIONS, '$1');
	const options = process.execArgv.join(' ') + ' ' + inherited;
	if (parseInt(process.versions.node, 10) < OLDEST_NODE || /--build.(snapshot|sea)/.test(options))
		return;
	const v8 = require('v8');
	if (inherited !== variable) {
		// V8 lists this process's code itself. A child or a worker may start in a folder where
		// it cannot write, so children lose the options, and workers log to tmpfile().
		process.env.NODE_OPTIONS = inherited;
		if (!/--(prof|perf|log|ll.prof|trace.(ic|maps))/.test(options))
			v8.setFlagsFromString('--logfile=+ --no-logfile-per-isolate');
		return;
	}
	process.dlopen({ exports: {} }, __dirname + '/liboplite-node.so');
	// Set this late, it cannot invalidate a startup snapshot. It needs leave to make code.
	if (!/--(jitless|lite.mode)/.test(options))
		v8.setFlagsFromString('--interpreted-frames-native-stack');
}

try {
	delete require.cache[__filename];
	switchOn();
} catch (error) {
	// As under --no-addons. The program runs on with no names.
}
