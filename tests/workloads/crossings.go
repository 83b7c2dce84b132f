// SPDX-License-Identifier: GPL-2.0-only

// For stop-oracle: works on the thread's own stack, under frames on the goroutine's. The argument
// says how it gets there: by "cgo", "systemstack" or "time.Now". With "callback", C calls Go back.
package main

/*
#cgo CFLAGS: -O2 -fno-omit-frame-pointer

__attribute__((noipa)) static int mix(int value) { return value * 31 + 7; }

static int churn(int rounds)
{
	int sum = 0;

	while (rounds--)
		sum = mix(sum);
	return sum;
}

void answer(void);

__attribute__((noipa)) static int ask(void) { answer(); return 1; }
*/
import "C"

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"
)

var trace = make([]uintptr, 32)

var work = map[string]func(){
	"cgo": func() { C.churn(200) },
	// The runtime unwinds on the system stack.
	"systemstack": func() { runtime.Callers(0, trace) },
	"time.Now":    func() { time.Now() },
	"callback":    func() { C.ask() },
}

//export answer
//go:noinline
func answer() {
	for i := 0; i < 200; i++ {
		trace[0] = trace[0]*31 + 7
	}
}

//go:noinline
func descend(depth int, job func()) {
	if depth > 0 {
		descend(depth-1, job)
		return
	}
	fmt.Println(syscall.Gettid())
	for {
		job()
	}
}

func main() {
	runtime.LockOSThread()
	descend(4, work[os.Args[1]])
}
