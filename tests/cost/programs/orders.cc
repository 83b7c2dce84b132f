// SPDX-License-Identifier: GPL-2.0-only
// orders ROUNDS: formats, parses, groups and sorts records.
#include <algorithm>
#include <iostream>
#include <map>
#include <memory>
#include <random>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

struct Order {
	std::string customer, item;
	long cents;
};

using Orders = std::vector<std::unique_ptr<Order>>;

static std::string invent(std::mt19937 &random)
{
	std::string text;

	for (int i = 0; i < 1000; i++) {
		text += "customer-of-the-shop-" + std::to_string(random() % 200);
		text += " item-" + std::to_string(random() % 500);
		text += " " + std::to_string(random() % 10000) + "\n";
	}
	return text;
}

static Orders parse(const std::string &text)
{
	std::istringstream input(text);
	Orders orders;

	for (Order order; input >> order.customer >> order.item >> order.cents;)
		orders.push_back(std::make_unique<Order>(order));
	return orders;
}

static std::string report(Orders orders)
{
	std::map<std::string, std::vector<std::string>> items;
	std::unordered_map<std::string, long> totals;
	std::ostringstream output;

	std::sort(orders.begin(), orders.end(), [](auto &one, auto &other) {
		return std::tie(one->item, one->cents) < std::tie(other->item, other->cents);
	});
	for (auto &order : orders) {
		items[order->customer].push_back(order->item);
		totals[order->customer] += order->cents;
	}
	for (auto &[customer, bought] : items)
		output << customer << ' ' << bought.back() << ' ' << totals[customer] << '\n';
	return output.str();
}

int main(int, char **argv)
{
	std::mt19937 random;

	for (long rounds = std::stol(argv[1]); rounds; rounds--)
		std::cout << report(parse(invent(random)));
}
