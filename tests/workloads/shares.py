"""usage: shares.py MILLISECONDS [fork]

Spends 1, 2 and 3 times that much CPU time in one, two and three, under work. Then it prints a line
on each stream, lists its folder, and exits with 3.
"""
import os
import sys
import time


def one():
    return sum_of_squares(3000)


def two():
    value = 3
    for i in range(3000):
        value = (value * value + i) & 0xffff
    return value


def three():
    # The list is freed here, or else that time would be the caller's.
    return sorted(range(1000), key=negative)[0]


def sum_of_squares(count):
    total = 0
    for i in range(count):
        total += i * i
    return total


def negative(number):
    return -number


def work(milliseconds):
    for share, function in enumerate((one, two, three), 1):
        end = time.thread_time() + share * milliseconds / 1000
        while time.thread_time() < end:
            function()


def main():
    if sys.argv[2:] and os.fork():
        sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
    work(int(sys.argv[1]))
    print("out", sorted(os.listdir()))
    print("err", file=sys.stderr)
    sys.exit(3)


main()
