// More scenes for scenes.go, which cross between Go and C.
package main

/*
#cgo CFLAGS: -O1 -g -fno-omit-frame-pointer
#include <pthread.h>

#define FUNCTION static __attribute__((noinline))
#define BARE static __attribute__((noinline, optimize("omit-frame-pointer")))

extern void calledBack(void), moveStack(void);
static volatile unsigned long sink;

FUNCTION void c_spin(void)
{
	for (unsigned long i = 0; i < 200000; i++)
		sink = sink * 31 + i;
}

FUNCTION void c_outer(void)
{
	c_spin();
	sink++;
}

FUNCTION void c_calls_back(void)
{
	calledBack();
	sink++;
}

BARE void c_bare_calls_back(void)
{
	calledBack();
	sink++;
}

// It uses the frame pointer as an ordinary register, as optimized C often does.
BARE void c_clobbers(void)
{
#ifdef __x86_64__
	__asm__ volatile("xor %%ebp, %%ebp" : : : "rbp");
#endif
	c_spin();
	sink++;
}

// The frame pointer that it was given then points into a stack that has been freed.
FUNCTION void c_outlives_stack(void)
{
	moveStack();
	for (int i = 0; i < 5; i++)
		c_spin();
}

FUNCTION void *c_thread(void *unused)
{
	for (int i = 0; i < 5; i++)
		c_calls_back();
	return unused;
}

FUNCTION void c_starts_thread(void)
{
	pthread_t thread;
	pthread_create(&thread, 0, c_thread, 0);
	pthread_join(thread, 0);
}
*/
import "C"

func inC() { C.c_outer() }

func callback() { C.c_calls_back() }

func bareCallback() { C.c_bare_calls_back() }

func clobber() { C.c_clobbers() }

func foreignThread() {
	C.c_starts_thread()
	plain()
}

//go:noinline
func nest(depth int) {
	if depth == 0 {
		C.c_outlives_stack()
	} else {
		nest(depth - 1)
	}
	sink++
}

func moved() {
	done := make(chan bool)
	go func() {
		nest(8)
		done <- true
	}()
	<-done
	plain()
}

func init() {
	scenes["moved"] = moved
	scenes["inC"] = inC
	scenes["callback"] = callback
	scenes["bareCallback"] = bareCallback
	scenes["clobber"] = clobber
	scenes["foreignThread"] = foreignThread
}
