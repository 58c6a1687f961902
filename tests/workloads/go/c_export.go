// cgo allows no C definitions in a file that exports a function.
package main

import "C"

import (
	"runtime"
	"time"
)

//export calledBack
func calledBack() {
	spin()
	sink++
}

//go:noinline
func squat(depth int, wait chan bool) {
	if depth == 0 {
		<-wait
	} else {
		squat(depth-1, wait)
	}
	sink++
}

// Grows its goroutine's stack, and has other goroutines take the old one and wait in it.
//
//export moveStack
func moveStack() {
	descend(500)
	wait := make(chan bool)
	for i := 0; i < 8; i++ {
		go squat(i%4, wait)
	}
	runtime.Gosched()
	time.AfterFunc(20*time.Millisecond, func() { close(wait) })
}
