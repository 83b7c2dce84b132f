-- SPDX-License-Identifier: GPL-2.0-only
-- orders.lua ROUNDS: formats, parses, groups and sorts records.
local random = math.random

math.randomseed(1)
for _ = 1, tonumber(arg[1]) do
    local lines, orders, accounts = {}, {}, {}
    for i = 1, 1000 do
        lines[i] = ("customer-%d item-%d %d\n"):format(random(200), random(500), random(10000))
    end
    for customer, item, cents in table.concat(lines):gmatch("(%S+) (%S+) (%d+)\n") do
        orders[#orders + 1] = { customer = customer, item = item, cents = tonumber(cents) }
    end
    table.sort(orders, function(a, b)
        return a.item < b.item or a.item == b.item and a.cents < b.cents
    end)
    for _, order in ipairs(orders) do
        local account = accounts[order.customer] or { total = 0 }
        accounts[order.customer] = account
        account[#account + 1] = order.item
        account.total = account.total + order.cents
    end
    for customer, account in pairs(accounts) do
        io.write(customer, " ", table.concat(account, " "), " ", account.total, "\n")
    end
end
