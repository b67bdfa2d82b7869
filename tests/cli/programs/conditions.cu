// A loop of three rounds, each of which adds 1000 if its number is even, and 1 if not.
#include <cstdio>

__global__ void count(int* state, cudaGraphConditionalHandle more, cudaGraphConditionalHandle odd) {
  cudaGraphSetConditional(odd, ++state[0] % 2);
  if (state[0] == 3) cudaGraphSetConditional(more, 0);
}

__global__ void add(int* state, int amount) { state[1] += amount; }

cudaGraph_t* add_choice(cudaGraph_t graph, cudaGraphConditionalHandle handle,
                        cudaGraphConditionalNodeType type, unsigned bodies) {
  cudaGraphNode_t last;
  std::size_t earlier = 1;
  cudaGraphGetNodes(graph, &last, &earlier);
  cudaGraphNodeParams wanted = {cudaGraphNodeTypeConditional};
  wanted.conditional.handle = handle;
  wanted.conditional.type = type;
  wanted.conditional.size = bodies;
  cudaGraphNode_t node;
#if CUDART_VERSION >= 13000
  cudaGraphAddNode(&node, graph, &last, nullptr, earlier, &wanted);
#else
  cudaGraphAddNode(&node, graph, &last, earlier, &wanted);
#endif
  return wanted.conditional.phGraph_out;
}

int main() {
  int* state;
  cudaMallocManaged(&state, 8);
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  const auto capture = [&](cudaGraph_t graph, auto launch) {
    cudaStreamBeginCaptureToGraph(stream, graph, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal);
    launch();
    cudaStreamEndCapture(stream, nullptr);
  };
  cudaGraph_t graph;
  cudaGraphCreate(&graph, 0);
  cudaGraphConditionalHandle more, odd;
  cudaGraphConditionalHandleCreate(&more, graph, 1, cudaGraphCondAssignDefault);
  cudaGraph_t loop = *add_choice(graph, more, cudaGraphCondTypeWhile, 1);
  cudaGraphConditionalHandleCreate(&odd, loop);
  capture(loop, [&] { count<<<1, 1, 0, stream>>>(state, more, odd); });
  cudaGraph_t* sides = add_choice(loop, odd, cudaGraphCondTypeIf, 2);
  capture(sides[0], [&] { add<<<1, 1, 0, stream>>>(state, 1); });
  capture(sides[1], [&] { add<<<1, 1, 0, stream>>>(state, 1000); });
  cudaGraphExec_t ready;
  cudaGraphInstantiate(&ready, graph, 0);
  cudaGraphDestroy(graph);
  for (const char end : {' ', '\n'}) {
    state[0] = state[1] = 0;
    cudaGraphLaunch(ready, stream);
    cudaStreamSynchronize(stream);
    std::printf("%d%c", state[1], end);
  }
  cudaGraphExecDestroy(ready);
  cudaFree(state);
}
