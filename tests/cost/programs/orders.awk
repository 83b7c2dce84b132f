# SPDX-License-Identifier: GPL-2.0-only
# mawk -v rounds=ROUNDS -f orders.awk: formats, parses and groups records.
BEGIN {
    srand(1)
    while (rounds--) {
        for (i = 0; i < 1000; i++) {
            line = sprintf("customer-%d item-%d %d", rand() * 200, rand() * 500, rand() * 10000)
            split(line, order)
            sub(/^item-/, "", order[2])
            items[order[1]] = items[order[1]] " " order[2]
            totals[order[1]] += order[3]
        }
        for (customer in items)
            print customer, items[customer], totals[customer]
        delete items
        delete totals
    }
}
