// SPDX-License-Identifier: GPL-2.0-only
// orders.js ROUNDS: formats, parses, groups and sorts records.
const random = limit => Math.floor(Math.random() * limit);
const invent = () => `customer-${random(200)} item-${random(500)} ${random(10000)}\n`;
const parse = ([, customer, item, cents]) => ({ customer, item, cents: Number(cents) });
const compare = (a, b) => a.item < b.item ? -1 : a.item > b.item ? 1 : a.cents - b.cents;

function report(text) {
    const accounts = new Map();
    for (const order of Array.from(text.matchAll(/(\S+) (\S+) (\d+)\n/g), parse).sort(compare)) {
        if (!accounts.has(order.customer))
            accounts.set(order.customer, { items: [], total: 0 });
        const account = accounts.get(order.customer);
        account.items.push(order.item);
        account.total += order.cents;
    }
    return JSON.stringify([...accounts]);
}

for (let round = 0; round < Number(process.argv[2]); round++)
    console.log(report(Array.from({ length: 1000 }, invent).join("")));
