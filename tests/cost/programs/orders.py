"""orders.py ROUNDS: formats, parses, groups and sorts records."""

import collections
import json
import random
import re
import sys

Order = collections.namedtuple("Order", "customer item cents")

random.seed(1)
for _ in range(int(sys.argv[1])):
    text = "".join(f"customer-{random.randrange(200)} item-{random.randrange(500)} "
                   f"{random.randrange(10000)}\n" for _ in range(1000))
    orders = [Order(customer, item, int(cents))
              for customer, item, cents in re.findall(r"(\S+) (\S+) (\d+)\n", text)]
    items, totals = collections.defaultdict(list), collections.Counter()
    for order in sorted(orders, key=lambda order: (order.item, order.cents)):
        items[order.customer].append(order.item)
        totals[order.customer] += order.cents
    print(json.dumps([items, totals.most_common()], sort_keys=True))
