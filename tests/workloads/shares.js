// usage: node shares.js MILLISECONDS
// Spends 1, 2 and 3 times that much CPU time in one, two and three, under work. Then it prints a
// line on each stream, lists its folder, and exits with 3.
const fs = require('fs');

function one() {
	let value = 3;
	for (let i = 0; i < 1000000; i++) value = Math.imul(value, value) + i | 0;
	return value;
}

function two() {
	let value = 5;
	for (let i = 0; i < 1000000; i++) value = Math.imul(value, value) - i | 0;
	return value;
}

function three() {
	let value = 7;
	for (let i = 0; i < 1000000; i++) value = Math.imul(value, value) ^ i;
	return value;
}

function cpuMilliseconds() {
	const usage = process.cpuUsage();
	return (usage.user + usage.system) / 1000;
}

function work(milliseconds) {
	for (const [share, hot] of [[1, one], [2, two], [3, three]])
		for (const end = cpuMilliseconds() + share * milliseconds; cpuMilliseconds() < end;)
			hot();
}

work(Number(process.argv[2]));
console.log('out', fs.readdirSync('.').sort().join());
console.error('err');
process.exitCode = 3;
