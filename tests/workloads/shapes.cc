// SPDX-License-Identifier: GPL-2.0-only
// Containers, strings, streams and virtual calls. step-oracle steps work().
#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include "stop.h"

struct Shape {
	virtual ~Shape() = default;
	virtual long area() const = 0;
	virtual std::string name() const = 0;
};

struct Square : Shape {
	long side;
	explicit Square(long side) : side(side) {}
	long area() const override { return side * side; }
	std::string name() const override { return "a square of side " + std::to_string(side); }
};

struct Line : Shape {
	long area() const override { return 0; }
	std::string name() const override { return "line"; }
};

static volatile int count = 4;

__attribute__((noinline)) size_t work()
{
	std::vector<std::unique_ptr<Shape>> shapes;
	std::map<std::string, long> areas;
	std::ostringstream text;
	std::function<void(const Shape &)> note = [&](auto &shape) { areas[shape.name()] += shape.area(); };

	for (int i = 0; i < count; i++)
		shapes.emplace_back(i % 3 ? static_cast<Shape *>(new Square(9 - i)) : new Line);
	std::sort(shapes.begin(), shapes.end(), [](auto &a, auto &b) { return a->area() < b->area(); });
	for (auto &shape : shapes)
		note(*shape);
	for (auto &[name, area] : areas)
		text << name << ": " << area << '\n';
	return text.str().size();
}

int main()
{
	STOP();
	count = work();
	STOP();
}
