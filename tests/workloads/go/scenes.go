// Usage: scenes SCENE=MILLISECONDS...
//
// Runs each scene for that much of its thread's CPU time, and prints the time that it really took.
package main

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"
)

var scenes = map[string]func(){
	"plain": plain, "inlined": inlined, "clock": clock, "collect": collect, "yield": yield,
	"grow": grow, "signal": signal, "fault": fault, "wide": wide,
}

var sink uint64

//go:noinline
func spin() {
	for i := uint64(0); i < 200000; i++ {
		sink = sink*31 + i
	}
}

func plain() {
	spin()
	sink++
}

func inner() { spin() }

func middle() { inner() }

func inlined() {
	middle()
	sink++
}

// The vDSO is called on the thread's own stack.
func clock() {
	for i := 0; i < 2000; i++ {
		sink += uint64(time.Now().Nanosecond())
	}
}

var statistics runtime.MemStats

// ReadMemStats does its work under systemstack.
func collect() {
	for i := 0; i < 20; i++ {
		runtime.ReadMemStats(&statistics)
	}
}

// The scheduler is entered by mcall.
func yield() {
	for i := 0; i < 20; i++ {
		runtime.Gosched()
	}
}

//go:noinline
func descend(depth int) int {
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + 1
}

// A new goroutine's stack is moved under morestack.
func grow() {
	done := make(chan int)
	go func() { done <- descend(500) }()
	<-done
}

// The runtime handles SIGURG on a stack of its own, and ignores one that it did not send.
func signal() {
	pid, tid := syscall.Getpid(), syscall.Gettid()
	for i := 0; i < 100; i++ {
		syscall.Tgkill(pid, tid, syscall.SIGURG)
	}
}

//go:noinline
func load(pointer *uint64) uint64 { return *pointer }

func rescue() {
	recover()
	spin()
}

// The signal handler makes it seem that load's first instruction called sigpanic.
func fault() {
	defer rescue()
	sink += load(nil)
}

//go:noinline
func roomy() {
	var room [100000]byte
	room[sink%100000] = 1
	spin()
	sink += uint64(room[sink%100000])
}

// Its callee's frame is larger than any copy of the stack.
func wide() {
	roomy()
	sink++
}

func threadTime() time.Duration {
	const clockThreadCPUTime = 3
	var now syscall.Timespec
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, clockThreadCPUTime, uintptr(unsafe.Pointer(&now)), 0)
	return time.Duration(now.Nano())
}

//go:noinline
func play(name string, length time.Duration) {
	start := threadTime()
	for threadTime()-start < length {
		scenes[name]()
	}
	fmt.Println(name, (threadTime() - start).Microseconds())
}

func main() {
	runtime.LockOSThread()
	for _, argument := range os.Args[1:] {
		name, length, _ := strings.Cut(argument, "=")
		milliseconds, _ := strconv.Atoi(length)
		play(name, time.Duration(milliseconds)*time.Millisecond)
	}
}
