// SPDX-License-Identifier: GPL-2.0-only

// orders-go ROUNDS: formats, parses, groups and sorts records.
package main

import (
	"fmt"
	"math/rand"
	"os"
	"sort"
	"strconv"
	"strings"
)

type order struct {
	customer, item string
	cents          int
}

func parse(line string) order {
	fields := strings.Fields(line)
	cents, _ := strconv.Atoi(fields[2])
	return order{fields[0], fields[1], cents}
}

func round(random *rand.Rand) {
	var orders []order
	for i := 0; i < 1000; i++ {
		orders = append(orders, parse(fmt.Sprintf("customer-%d item-%d %d",
			random.Intn(200), random.Intn(500), random.Intn(10000))))
	}
	sort.Slice(orders, func(a, b int) bool { return orders[a].item < orders[b].item })
	totals := map[string]int{}
	for _, order := range orders {
		totals[order.customer] += order.cents
	}
	fmt.Println(len(totals))
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	random := rand.New(rand.NewSource(1))
	for ; rounds > 0; rounds-- {
		round(random)
	}
}
