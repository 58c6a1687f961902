/* Writes `watched` 300 times in write_it, and then reads it 100 times in read_it. */
volatile long watched;

__attribute__((noinline)) void write_it(void)
{
	watched = 1;
}

__attribute__((noinline)) long read_it(void)
{
	return watched;
}

int main(void)
{
	long sum = 0;
	for (int i = 0; i < 300; i++)
		write_it();
	for (int i = 0; i < 100; i++)
		sum += read_it();
	return sum != 100;
}
