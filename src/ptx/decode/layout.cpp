#include "ptx/decode/layout.hpp"

#include <algorithm>
#include <set>

#include "ptx/instructions/instructions.hpp"

namespace gridrun::ptx {
namespace {

struct BasicBlock {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
  bool goes_on = false;
  std::vector<std::size_t> next;  // without the edges that close loops, once those are found
  std::vector<std::size_t> previous;
  std::vector<std::size_t> latches;  // the blocks that loop back to this one
  int loop_depth = 0;
};
using FlowGraph = std::vector<BasicBlock>;

FlowGraph find_blocks(const Function& function) {
  std::set<std::uint32_t> starts(function.labels.begin(), function.labels.end());
  starts.insert({0, static_cast<std::uint32_t>(function.code.size())});
  for (std::uint32_t i = 0; i < function.code.size(); ++i) {
    const Exits exits = function.code[i]->exits();
    if (!exits.targets.empty() || !exits.goes_on) starts.insert(i + 1);
  }
  const std::vector<std::uint32_t> bounds(starts.begin(), starts.end());
  FlowGraph graph(bounds.size() - 1);
  for (std::size_t i = 0; i < graph.size(); ++i) {
    BasicBlock& block = graph[i];
    block.begin = bounds[i];
    block.end = bounds[i + 1];
    const Instruction& last = *function.code[block.end - 1];
    const Exits exits = last.exits();
    block.goes_on = exits.goes_on || last.guard;
    if (block.goes_on) block.next.push_back(i + 1);
    for (const Label target : exits.targets) {
      block.next.push_back(std::ranges::lower_bound(bounds, function.labels[target]) -
                           bounds.begin());
    }
  }
  return graph;
}

// A depth-first walk. Blocks that it does not reach are nobody's `previous`.
void find_latches(FlowGraph& graph) {
  enum class Visit : std::uint8_t { not_yet, open, closed };
  std::vector<Visit> visits(graph.size(), Visit::not_yet);
  std::vector<std::pair<std::size_t, std::size_t>> path{{0, 0}};  // a block, and its next edge
  visits[0] = Visit::open;
  while (!path.empty()) {
    auto& [from, edge] = path.back();
    std::vector<std::size_t>& edges = graph[from].next;
    if (edge == edges.size()) {
      visits[from] = Visit::closed;
      path.pop_back();
    } else if (const std::size_t to = edges[edge]; visits[to] == Visit::open) {
      graph[to].latches.push_back(from);
      edges[edge] = edges.back();
      edges.pop_back();
    } else {
      ++edge;
      graph[to].previous.push_back(from);
      if (visits[to] == Visit::not_yet) {
        visits[to] = Visit::open;
        path.emplace_back(to, 0);
      }
    }
  }
}

std::set<std::size_t> loop_of(const FlowGraph& graph, std::size_t head) {
  std::set<std::size_t> loop{head};
  std::vector<std::size_t> unvisited = graph[head].latches;
  while (!unvisited.empty()) {
    const BasicBlock& block = graph[unvisited.back()];
    const bool is_new = loop.insert(unvisited.back()).second;
    unvisited.pop_back();
    if (!is_new) continue;
    unvisited.insert(unvisited.end(), block.previous.begin(), block.previous.end());
    unvisited.insert(unvisited.end(), block.latches.begin(), block.latches.end());
  }
  return loop;
}

void note_polling(const Function& function, const FlowGraph& graph,
                  const std::set<std::size_t>& loop, Kernel& kernel) {
  bool reads_strongly = false;
  bool reads_volatile = false;
  for (const std::size_t member : loop) {
    for (std::uint32_t i = graph[member].begin; i < graph[member].end; ++i) {
      const Site* site = function.code[i]->site;
      if (!site) continue;
      if (!site->reads) return;
      reads_strongly |= site->scope != Scope::none;
      reads_volatile |= site->is_volatile;
    }
  }
  kernel.polls |= reads_strongly;
  kernel.polls_volatile |= reads_volatile;
}

// Each block after all that lead to it; among those that may come next, the deepest in loops.
std::vector<std::size_t> block_order(const FlowGraph& graph) {
  std::vector<std::size_t> order;
  std::vector<std::size_t> placed_before(graph.size());
  std::set<std::pair<int, std::size_t>> ready{{0, 0}};
  while (!ready.empty()) {
    order.push_back(ready.extract(ready.begin()).value().second);
    for (const std::size_t to : graph[order.back()].next) {
      if (++placed_before[to] == graph[to].previous.size())
        ready.emplace(-graph[to].loop_depth, to);
    }
  }
  return order;
}

void move_blocks(Function& function, const FlowGraph& graph,
                 const std::vector<std::size_t>& order) {
  std::vector<std::unique_ptr<Instruction>> code;
  std::vector<std::uint32_t> moved_to(function.code.size());
  for (std::size_t i = 0; i < order.size(); ++i) {
    const BasicBlock& block = graph[order[i]];
    moved_to[block.begin] = code.size();
    std::move(function.code.begin() + block.begin, function.code.begin() + block.end,
              std::back_inserter(code));
    if (block.goes_on && (i + 1 == order.size() || order[i + 1] != order[i] + 1)) {
      const syntax::Position position = code.back()->position;
      code.emplace_back(make_jump(function.labels.size()))->position = position;
      function.labels.push_back(block.end);
    }
  }
  function.code = std::move(code);
  for (std::uint32_t& label : function.labels) label = moved_to[label];
}

}  // namespace

void lay_out(Function& function, Kernel& kernel) {
  FlowGraph graph = find_blocks(function);
  find_latches(graph);
  for (std::size_t head = 0; head < graph.size(); ++head) {
    if (graph[head].latches.empty()) continue;
    const std::set<std::size_t> loop = loop_of(graph, head);
    for (const std::size_t member : loop) ++graph[member].loop_depth;
    note_polling(function, graph, loop, kernel);
  }
  move_blocks(function, graph, block_order(graph));
}

}  // namespace gridrun::ptx
