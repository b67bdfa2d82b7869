#include "cluster/host_list.hpp"

#include <fmt/format.h>

#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cluster/slurm.hpp"

namespace gridrun {
namespace {

constexpr std::size_t most_hosts = 100'000;

void require_few_hosts(std::uint64_t count) {
  if (count > most_hosts) throw BadInput(fmt::format("it names over {} nodes", most_hosts));
}

// What is between brackets: "01-03,07".
std::vector<std::string> expand_ranges(std::string_view ranges) {
  std::vector<std::string> numbers;
  for (const std::string_view range : split(ranges, ',')) {
    const std::vector<std::string_view> ends = split(range, '-');
    const std::optional<unsigned> first = whole_number(ends.front());
    const std::optional<unsigned> last = whole_number(ends.back());
    if (ends.size() > 2 || !first || !last || *first > *last) {
      throw BadInput(fmt::format("'{}' is not a number or a rising range", shortened(range, 60)));
    }
    require_few_hosts(numbers.size() + *last - *first + 1);
    for (std::uint64_t number = *first; number <= *last; ++number) {
      numbers.push_back(fmt::format("{:0{}}", number, ends.front().size()));
    }
  }
  return numbers;
}

// Takes the text up to the next comma outside brackets off the front of `rest`.
std::vector<std::string> take_hosts(std::string_view& rest) {
  std::vector<std::string> names = {""};
  while (!rest.empty() && rest.front() != ',') {
    const char next = rest.front();
    if (next != '[') {
      if (std::isalnum(static_cast<unsigned char>(next)) == 0 && next != '-' && next != '_' &&
          next != '.') {
        throw BadInput(fmt::format("a node's name cannot hold '{}'", next));
      }
      for (std::string& name : names) name += next;
      rest.remove_prefix(1);
      continue;
    }
    const std::size_t close = rest.find(']');
    if (close == std::string_view::npos) throw BadInput("a '[' is not closed");
    const std::vector<std::string> numbers = expand_ranges(rest.substr(1, close - 1));
    require_few_hosts(names.size() * numbers.size());
    for (const std::string& start : std::exchange(names, {})) {
      for (const std::string& number : numbers) names.push_back(start + number);
    }
    rest.remove_prefix(close + 1);
  }
  return names;
}

}  // namespace

std::vector<std::string> expand_host_list(std::string_view list) try {
  std::vector<std::string> hosts;
  std::set<std::string> seen = {""};
  for (std::string_view rest = trim(list); !rest.empty();) {
    for (const std::string& name : take_hosts(rest)) {
      if (seen.insert(name).second) hosts.push_back(name);
    }
    require_few_hosts(hosts.size());
    if (!rest.empty()) rest = trim(rest.substr(1));
  }
  if (hosts.empty()) throw BadInput("it names no node");
  return hosts;
} catch (const BadInput& problem) {
  throw BadInput(fmt::format("'{}' is not a list of nodes, such as gpu[01-04,07]: {}",
                             shortened(list, 100), problem.what()));
}

std::string format_ranges(const std::vector<unsigned>& numbers) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ",", numbers[first]);
    if (last > first) text += fmt::format("-{}", numbers[last]);
  }
  return text;
}

}  // namespace gridrun
