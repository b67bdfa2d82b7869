#include "kernels/launch.cuh"
#include "kernels/plain.hpp"

namespace gridrun {
namespace {

// The bound keeps registers low enough for the largest legal block.
template <class Body>
__global__ void __launch_bounds__(1024) plain_kernel(Body body, Dim3 extent) {
  const ThreadPlace place{{blockIdx.x, blockIdx.y, blockIdx.z},
                          {threadIdx.x, threadIdx.y, threadIdx.z},
                          {gridDim.x, gridDim.y, gridDim.z},
                          {blockDim.x, blockDim.y, blockDim.z}};
  for_each_element(place, extent, body);
}

}  // namespace

template <class Arguments>
void launch_plain(LaunchStream queue, const LaunchShape& shape, const Dim3& extent,
                  const Arguments& arguments) {
  visit_plain_body(arguments, [&]<class Body>(const Body& body) {
    launch(queue, plain_kernel<Body>, shape, body, extent);
  });
}

template void launch_plain(LaunchStream, const LaunchShape&, const Dim3&,
                           const ElementwiseArguments&);
template void launch_plain(LaunchStream, const LaunchShape&, const Dim3&, const MatmulArguments&);
template void launch_plain(LaunchStream, const LaunchShape&, const Dim3&,
                           const SubsetSumsArguments&);

}  // namespace gridrun
