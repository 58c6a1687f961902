package shares;

import java.io.File;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;

/**
 * usage: shares.Shares MILLISECONDS [READY GO]
 *
 * Spends 1, 2 and 3 times that much CPU time in one, two and three, under work. Then it prints a
 * line on each stream, lists its folder, and exits with 3. It can create READY and await GO first.
 */
public class Shares {
	static final ThreadMXBean threads = ManagementFactory.getThreadMXBean();
	static volatile int result;

	static int one(int rounds) {
		int value = 3;
		for (int i = 0; i < rounds; i++) value = value * value + i;
		return value;
	}

	static int two(int rounds, String[][] unused) {
		return inlined(rounds) + 1;
	}

	static int inlined(int rounds) {
		int value = 5;
		for (int i = 0; i < rounds; i++) value = value * value - i;
		return value;
	}

	static int three(int rounds) {
		return viaInterpreter(rounds, 1, 2) + 1;
	}

	/** The tests keep it from being compiled. Its locals move its compiled caller's stack pointer. */
	static int viaInterpreter(int rounds, long first, long second) {
		long sum = first + second, product = first * second;
		return leaf(rounds) + (int) (sum + product);
	}

	static int leaf(int rounds) {
		int value = 7;
		for (int i = 0; i < rounds; i++) value = value * value ^ i;
		return value;
	}

	static int run(int share, int rounds) {
		return share == 1 ? one(rounds) : share == 2 ? two(rounds, null) : three(rounds);
	}

	static void work(long milliseconds) {
		for (int share = 1; share <= 3; share++) {
			long end = threads.getCurrentThreadCpuTime() + share * milliseconds * 1_000_000;
			while (threads.getCurrentThreadCpuTime() < end)
				result = run(share, 500_000);
		}
	}

	public static void main(String[] arguments) throws Exception {
		for (int i = 0; i < 60_000; i++)
			result = run(i % 3 + 1, 10);
		if (arguments.length > 1) {
			new File(arguments[1]).createNewFile();
			while (!new File(arguments[2]).exists())
				Thread.sleep(10);
		}
		work(Long.parseLong(arguments[0]));
		String[] files = new File(".").list();
		Arrays.sort(files);
		System.out.println("out ".concat(Arrays.toString(files)));
		System.err.println("err");
		System.exit(3);
	}
}
