// Builds a graph of each kind of node. With an argument, it uses the graph's memory once it is
// freed.
#include <cstddef>
#include <cstdio>

__global__ void add(int* x, int amount) { x[threadIdx.x] += amount; }

void show(void* values) {
  std::printf("%d %d\n", static_cast<int*>(values)[0], static_cast<int*>(values)[3]);
}

// A GPU rounds these up, so only whether there is any is shown.
void show_graph_memory() {
  std::size_t now = 0, most = 0;
  cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrReservedMemCurrent, &now);
  cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrReservedMemHigh, &most);
  std::printf("%s%s,", now >= 16 ? "kept " : "", most >= 16 ? "peak" : "");
}

int main(int count, char**) {
  cudaGraph_t graph;
  cudaGraphCreate(&graph, 0);
  cudaGraphNode_t nodes[7];

  cudaMemAllocNodeParams memory{};
  memory.poolProps.allocType = cudaMemAllocationTypePinned;
  memory.poolProps.location.type = cudaMemLocationTypeDevice;
  memory.bytesize = 16;
  cudaGraphAddMemAllocNode(&nodes[0], graph, nullptr, 0, &memory);
  const cudaMemsetParams fill{memory.dptr, 0, 1000, 4, 4, 1};
  cudaGraphAddMemsetNode(&nodes[1], graph, &nodes[0], 1, &fill);
  int amount = 1;
  void* arguments[] = {&memory.dptr, &amount};
  const cudaKernelNodeParams kernel{reinterpret_cast<void*>(add), 1, 4, 0, arguments};
  cudaGraphAddKernelNode(&nodes[2], graph, &nodes[1], 1, &kernel);
  int* values;
  cudaMallocHost(&values, 16);
  cudaGraphAddMemcpyNode1D(&nodes[3], graph, &nodes[2], 1, values, memory.dptr, 16,
                           cudaMemcpyDeviceToHost);
  cudaGraphAddEmptyNode(&nodes[4], graph, &nodes[3], 1);
  const cudaHostNodeParams host{show, values};
  cudaGraphAddHostNode(&nodes[5], graph, &nodes[4], 1, &host);
  cudaGraphAddMemFreeNode(&nodes[6], graph, &nodes[3], 1, memory.dptr);

  amount = 20;  // the node has a copy
  cudaGraphExec_t ready;
  cudaGraphInstantiate(&ready, graph, 0);
  cudaGraphLaunch(ready, nullptr);
  cudaDeviceSynchronize();
  cudaGraphExecKernelNodeSetParams(ready, nodes[2], &kernel);
  cudaGraphLaunch(ready, nullptr);
  cudaDeviceSynchronize();

  cudaGraphNode_t listed[8];
  std::size_t total = 8;
  cudaGraphGetNodes(graph, listed, &total);
  std::printf("%zu nodes\n", total);
  show_graph_memory();
  cudaDeviceGraphMemTrim(0);
  show_graph_memory();
  std::size_t zero = 0;
  cudaDeviceSetGraphMemAttribute(0, cudaGraphMemAttrReservedMemHigh, &zero);
  show_graph_memory();
  std::printf("\n");
  if (count > 1) add<<<1, 4>>>(static_cast<int*>(memory.dptr), 1);
  cudaFreeHost(values);
  return cudaDeviceSynchronize() != cudaSuccess || cudaGetLastError() != cudaSuccess;
}
