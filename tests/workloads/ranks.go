// SPDX-License-Identifier: GPL-2.0-only

// Maps, sorting, formatting and interfaces. step-oracle steps work().
package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sort"
	"strings"
	_ "unsafe"
)

//go:linkname procPin runtime.procPin
func procPin() int

type rank struct {
	word  string
	count int
}

func (r rank) String() string { return fmt.Sprintf("%s=%d", r.word, r.count) }

//go:noinline
func work() string {
	counts := map[string]int{}
	for _, word := range strings.Fields("the quick brown fox jumps over the lazy dog") {
		counts[strings.ToUpper(word)]++
	}
	var ranks []rank
	for word, count := range counts {
		ranks = append(ranks, rank{word, count})
	}
	sort.Slice(ranks, func(i, j int) bool { return ranks[i].word < ranks[j].word })
	return fmt.Sprint(ranks[:3])
}

// Only the first thread is stepped.
func init() { runtime.LockOSThread() }

func main() {
	// The oracle cannot follow a stack that moves, so let it grow first.
	debug.SetGCPercent(-1)
	work()
	// No other thread will run, so this one must not yield.
	procPin()
	runtime.Breakpoint()
	work()
	runtime.Breakpoint()
}
