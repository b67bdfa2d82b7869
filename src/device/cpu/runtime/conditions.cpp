// Conditional nodes, and the launch of graphs that may have them. A condition's handle is the
// address of its value, which kernels set.
#include <cstring>

#include "device/cpu/runtime/runtime.hpp"

namespace gridrun::runtime {
namespace {

template <class Visit>
void for_each_body(Graph& graph, const Visit& visit) {
  for (Node& node : graph.nodes) {
    if (node.choice) std::ranges::for_each(node.choice->bodies, visit);
  }
}

void set_defaults(Runtime& runtime, Graph* graph, Stream* stream) {
  for (const auto& entry : runtime.graphs.at(graph).defaults) {
    runtime.enqueue(stream, [entry] { std::memcpy(entry.first, &entry.second, sizeof(unsigned)); });
  }
  for_each_body(runtime.graphs.at(graph),
                [&](Graph* body) { set_defaults(runtime, body, stream); });
}

void run_choice(Runtime& runtime, const Choice& choice) {
  const auto value = [&] {
    unsigned now = 0;
    std::memcpy(&now, choice.value, sizeof now);
    return now;
  };
  const auto run_body = [&](std::size_t which) {
    if (which >= choice.bodies.size()) return;
    for (const Node& node : runtime.graphs.at(choice.bodies[which]).nodes) {
      node.choice ? run_choice(runtime, *node.choice) : node.work();
    }
  };
  if (choice.kind == ConditionKind::if_else) run_body(value() != 0 ? 0 : 1);
  if (choice.kind == ConditionKind::switch_case) run_body(value());
  while (choice.kind == ConditionKind::while_loop && value() != 0 &&
         runtime.fault == Status::success) {
    run_body(0);
  }
}

}  // namespace

Graph copy_of(Runtime& runtime, Graph* graph) {
  Graph copy = runtime.graphs.at(graph);
  for_each_body(copy, [&](Graph*& body) { body = runtime.graphs.add(copy_of(runtime, body)); });
  return copy;
}

void destroy_bodies(Runtime& runtime, Graph* graph) {
  for_each_body(runtime.graphs.at(graph), [&](Graph* body) {
    destroy_bodies(runtime, body);
    runtime.graphs.remove(body);
  });
}

void launch_graph(Runtime& runtime, Graph* graph, Stream* stream) {
  set_defaults(runtime, graph, stream);
  for (const Node& node : runtime.graphs.at(graph).nodes) {
    const std::optional<Choice>& choice = node.choice;
    runtime.enqueue(stream,
                    choice ? [&runtime, own = *choice] { run_choice(runtime, own); } : node.work);
  }
}

Choice make_choice(Runtime& runtime, const ConditionalNode& wanted) {
  const ptx::Allocation* const value = runtime.memory.find(wanted.handle);
  const unsigned most = wanted.kind == ConditionKind::while_loop ? 1 : 2;
  if (!value || value->name != ptx::condition_name || wanted.count == 0 ||
      wanted.kind > ConditionKind::switch_case ||
      (wanted.kind != ConditionKind::switch_case && wanted.count > most)) {
    throw Failure(Status::invalid_value);
  }
  Choice choice{value->data, wanted.kind};
  while (choice.bodies.size() < wanted.count) choice.bodies.push_back(runtime.graphs.add({}));
  return choice;
}

GRIDRUN_API Status cudaGraphConditionalHandleCreate(std::uint64_t* handle, Graph* graph,
                                                    unsigned default_value, unsigned flags) {
  return api_call([&](Runtime& runtime) {
    constexpr unsigned assigns_default = 1;
    Graph& owner = runtime.graphs.at(graph);
    const ptx::Allocation& value = runtime.memory.allocate(std::string(ptx::condition_name),
                                                           sizeof(unsigned), ptx::Owner::module);
    if ((flags & assigns_default) != 0) owner.defaults[value.data] = default_value;
    required(handle) = value.address;
  });
}

}  // namespace gridrun::runtime
