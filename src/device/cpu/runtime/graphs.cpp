// Graphs. A node names what it depends on when it is added, so they run in that order.
#include <algorithm>

#include "device/cpu/runtime/runtime.hpp"

namespace gridrun::runtime {
namespace {

// Puts a node's work on a stream.
using Queueing = std::function<void(Runtime&, Stream*)>;

Work work_of(Runtime& runtime, const Queueing& queueing) {
  const auto remove = [&](const Stream* stream) {
    runtime.graphs.remove(stream->capture);
    runtime.streams.remove(stream);
  };
  const std::unique_ptr<Stream, decltype(remove)> stream(
      runtime.streams.add({.capture = runtime.graphs.add({})}), remove);
  queueing(runtime, stream.get());
  return [nodes = stream->capture->nodes] {
    for (const Node& node : nodes) node.work();
  };
}

Node& node_in(Graph& graph, NodeNumber number) {
  const auto found = std::ranges::lower_bound(graph.nodes, number, {}, &Node::number);
  if (found == graph.nodes.end() || found->number != number) {
    throw Failure(Status::invalid_value, "the graph has no such node");
  }
  return *found;
}

// `make` is called once all else is known to be valid, and leaves the node's number open.
Node& append_node(Runtime& runtime, NodeNumber* number, Graph* handle,
                  std::span<const NodeNumber> after, const std::function<Node()>& make) {
  Graph& graph = runtime.graphs.at(handle);
  required(number);
  if (!after.empty()) required(after.data());
  for (const NodeNumber earlier : after) node_in(graph, earlier);
  Node& node = graph.nodes.emplace_back(make());
  *number = node.number = ++runtime.nodes_made;
  return node;
}

Status add_node(NodeNumber* number, Graph* graph, std::span<const NodeNumber> after,
                const Queueing& queueing,
                std::source_location caller = std::source_location::current()) {
  const auto add = [&](Runtime& runtime) {
    append_node(runtime, number, graph, after,
                [&] { return Node{.work = work_of(runtime, queueing)}; });
  };
  return api_call(add, caller);
}

Queueing launching(const KernelNode* node) {
  return [node](Runtime& runtime, Stream* stream) {
    const auto& [function, grid, block, shared_bytes, arguments, packed] = required(node);
    if (packed) runtime.refuse("a kernel node's arguments cannot be given as 'extra'");
    launch_kernel(runtime, function, {grid, block, shared_bytes, stream}, arguments, false);
  };
}

}  // namespace

GRIDRUN_API Status cudaGraphCreate(Graph** graph, unsigned) {
  return api_call([&](Runtime& runtime) { required(graph) = runtime.graphs.add({}); });
}

GRIDRUN_API Status cudaGraphClone(Graph** copy, Graph* graph) {
  return api_call(
      [&](Runtime& runtime) { required(copy) = runtime.graphs.add(copy_of(runtime, graph)); });
}

// A graph that is ready to launch is a copy of it.
GRIDRUN_API Status cudaGraphInstantiate(Graph** ready, Graph* graph, unsigned long long) {
  return cudaGraphClone(ready, graph);
}

GRIDRUN_API Status cudaGraphInstantiateWithFlags(Graph** ready, Graph* graph, unsigned long long) {
  return cudaGraphClone(ready, graph);
}

GRIDRUN_API Status cudaGraphExecUpdate(Graph* ready, Graph* graph, int* outcome) {
  return api_call([&](Runtime& runtime) {
    Graph copy = copy_of(runtime, graph);
    destroy_bodies(runtime, ready);
    runtime.graphs.at(ready) = std::move(copy);
    required(outcome) = 0;
  });
}

GRIDRUN_API Status cudaGraphGetNodes(Graph* graph, NodeNumber* numbers, std::size_t* count) {
  return api_call([&](Runtime& runtime) {
    const std::vector<Node>& nodes = runtime.graphs.at(graph).nodes;
    const std::size_t room = numbers ? required(count) : 0;
    for (std::size_t i = 0; i < room; ++i) numbers[i] = i < nodes.size() ? nodes[i].number : 0;
    required(count) = numbers ? std::min(room, nodes.size()) : nodes.size();
  });
}

GRIDRUN_API Status cudaGraphLaunch(Graph* ready, Stream* stream) {
  return api_call([&](Runtime& runtime) { launch_graph(runtime, ready, stream); });
}

GRIDRUN_API Status cudaGraphDestroy(Graph* graph) {
  return api_call([&](Runtime& runtime) {
    destroy_bodies(runtime, graph);
    runtime.graphs.remove(graph);
  });
}

GRIDRUN_API Status cudaGraphExecDestroy(Graph* ready) { return cudaGraphDestroy(ready); }

GRIDRUN_API Status cudaGraphAddKernelNode(NodeNumber* node, Graph* graph, const NodeNumber* after,
                                          std::size_t count, const KernelNode* kernel) {
  return add_node(node, graph, {after, count}, launching(kernel));
}

GRIDRUN_API Status cudaGraphAddMemcpyNode(NodeNumber* node, Graph* graph, const NodeNumber* after,
                                          std::size_t count, const Copy3d* box) {
  return add_node(node, graph, {after, count},
                  [&](Runtime& runtime, Stream* stream) { copy(runtime, required(box), stream); });
}

GRIDRUN_API Status cudaGraphAddMemcpyNode1D(NodeNumber* node, Graph* graph, const NodeNumber* after,
                                            std::size_t count, void* to, const void* from,
                                            std::size_t bytes, CopyKind kind) {
  return add_node(node, graph, {after, count}, [&](Runtime& runtime, Stream* stream) {
    copy(runtime, to, from, bytes, kind, stream);
  });
}

GRIDRUN_API Status cudaGraphAddMemsetNode(NodeNumber* node, Graph* graph, const NodeNumber* after,
                                          std::size_t count, const FillNode* filling) {
  return add_node(node, graph, {after, count}, [&](Runtime& runtime, Stream* stream) {
    const auto& [pointer, pitch, value, size, width, height] = required(filling);
    if (size != 1 && size != 2 && size != 4) throw Failure(Status::invalid_value);
    const std::size_t bytes = width * size;
    if (bytes / size != width) throw Failure(Status::invalid_value);
    fill(runtime, {pointer, height > 1 ? pitch : bytes}, value, {bytes, height, 1}, stream, size);
  });
}

GRIDRUN_API Status cudaGraphAddHostNode(NodeNumber* node, Graph* graph, const NodeNumber* after,
                                        std::size_t count, const HostNode* call) {
  return add_node(node, graph, {after, count}, [&](Runtime& runtime, Stream* stream) {
    runtime.enqueue(stream, [host = required(call)] { host.function(host.data); });
  });
}

GRIDRUN_API Status cudaGraphAddMemAllocNode(NodeNumber* node, Graph* graph, const NodeNumber* after,
                                            std::size_t count, AllocationNode* memory) {
  return add_node(node, graph, {after, count}, [&](Runtime& runtime, Stream* stream) {
    AllocationNode& wanted = required(memory);
    allocate_in_order(runtime, &wanted.pointer, wanted.bytes, stream);
  });
}

GRIDRUN_API Status cudaGraphAddMemFreeNode(NodeNumber* node, Graph* graph, const NodeNumber* after,
                                           std::size_t count, void* pointer) {
  return add_node(node, graph, {after, count}, [&](Runtime& runtime, Stream* stream) {
    free_in_order(runtime, pointer, stream);
  });
}

GRIDRUN_API Status cudaGraphAddEmptyNode(NodeNumber* node, Graph* graph, const NodeNumber* after,
                                         std::size_t count) {
  return add_node(node, graph, {after, count}, [](Runtime&, Stream*) {});
}

GRIDRUN_API Status cudaGraphAddNode(NodeNumber* node, Graph* graph, const NodeNumber* after,
                                    const void* /*edges*/, std::size_t count, AnyNode* any) {
  if (any && any->type == AnyNode::kernel_type) {
    return add_node(node, graph, {after, count}, launching(&any->kernel));
  }
  return api_call([&](Runtime& runtime) {
    if (required(any).type != AnyNode::conditional_type) {
      runtime.refuse("cudaGraphAddNode can add only kernel and conditional nodes");
    }
    const auto make = [&] { return Node{.choice = make_choice(runtime, any->conditional)}; };
    std::optional<Choice>& kept = append_node(runtime, node, graph, {after, count}, make).choice;
    if (kept) any->conditional.bodies = kept->bodies.data();
  });
}

// As CUDA 12 calls it; properties.cuh turns its shorter form into this.
GRIDRUN_API Status cudaGraphAddNode_v2(NodeNumber* node, Graph* graph, const NodeNumber* after,
                                       const void* edges, std::size_t count, AnyNode* any) {
  return cudaGraphAddNode(node, graph, after, edges, count, any);
}

GRIDRUN_API Status cudaGraphExecKernelNodeSetParams(Graph* ready, NodeNumber node,
                                                    const KernelNode* kernel) {
  return api_call([&](Runtime& runtime) {
    node_in(runtime.graphs.at(ready), node).work = work_of(runtime, launching(kernel));
  });
}

}  // namespace gridrun::runtime
