/* switches COUNT: two processes hand a byte to and fro, until they have done so COUNT times. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int there[2], back[2];
	char byte = 0;
	if (argc != 2 || pipe(there) || pipe(back))
		return 2;
	pid_t child = fork();
	if (child < 0 || (child && write(there[1], &byte, 1) != 1))
		return 1;
	int in = child ? back[0] : there[0], out = child ? there[1] : back[1];
	for (long left = atol(argv[1]) / 2; left > 0; left--) {
		if (read(in, &byte, 1) != 1 || write(out, &byte, 1) != 1)
			return 1;
	}
	return child && wait(NULL) != child;
}
