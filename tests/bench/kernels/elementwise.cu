#include <cstdio>
#include <string>

#include "kernels/elementwise.hpp"
#include "tests/bench/kernels/device_array.hpp"
#include "tests/bench/kernels/race.hpp"
#include "tests/bench/kernels/sections.hpp"

#if __has_include(<cub/device/device_transform.cuh>)
#include <cub/device/device_transform.cuh>

namespace gridrun::bench {
namespace {

void transform_by_cub(const ElementwiseArguments& arguments, void* c) {
  visit_functor(arguments, [&]<class Functor>(Functor functor) {
    using T = typename Functor::Element;
    const auto* a = static_cast<const T*>(arguments.a);
    const auto inputs = [&] {
      if constexpr (Functor::reads_b) {
        return cuda::std::make_tuple(a, static_cast<const T*>(arguments.b));
      } else {
        return cuda::std::make_tuple(a);
      }
    }();
    check_cuda(cub::DeviceTransform::Transform(inputs, static_cast<T*>(c),
                                               static_cast<std::int64_t>(arguments.count), functor),
               "launching cub::DeviceTransform");
  });
}

void print_row(Dtype dtype, std::uint64_t count) {
  const DeviceArray a(dtype, count, 1);
  const DeviceArray b(dtype, count, 2);
  const DeviceArray c(dtype, count, 3);
  const DeviceArray peer_c(dtype, count, 4);
  std::uint64_t value_bits = 0;
  check_cuda(cudaMemcpy(&value_bits, b.data(), size_of(dtype), cudaMemcpyDeviceToHost),
             "fetching a random value");
  std::printf("| %s | %s |", std::string(name_of(dtype)).c_str(), count % 2 == 0 ? "even" : "odd");
  for (const ElementwiseKind kind :
       {ElementwiseKind::add, ElementwiseKind::add_scalar, ElementwiseKind::square}) {
    const ElementwiseArguments arguments{kind,     dtype, a.data(),  b.data(),
                                         c.data(), count, value_bits};
    // Both write the same array, since its place in memory affects the rate.
    const RaceTimes times =
        race([&] { launch_tuned({}, arguments); }, [&] { transform_by_cub(arguments, c.data()); });
    launch_tuned({}, arguments);
    transform_by_cub(arguments, peer_c.data());
    c.require_close_to(peer_c, 0);
    const double gigabytes = (kind == ElementwiseKind::add ? 3 : 2) * count * size_of(dtype) / 1e9;
    std::printf(" %.0f / %.0f = %.3f |", gigabytes / times.ours, gigabytes / times.peer,
                times.speedup());
  }
  std::printf("\n");
}

}  // namespace

void bench_elementwise() {
  std::printf(
      "GB/s of gridrun / cub::DeviceTransform, on arrays of 1 GiB (odd: one element less).\n\n"
      "| dtype | length | `add` | `add_scalar` | `square` |\n|---|---|---|---|---|\n");
  for (const Dtype dtype : {Dtype::f32, Dtype::f64, Dtype::f16, Dtype::bf16, Dtype::i32, Dtype::i64,
                            Dtype::u32, Dtype::u8}) {
    const std::uint64_t count = (std::uint64_t{1} << 30) / size_of(dtype);
    print_row(dtype, count);
    print_row(dtype, count - 1);
  }
}

}  // namespace gridrun::bench

#else

void gridrun::bench::bench_elementwise() {
  std::printf("Not measured: this toolkit's CUB has no DeviceTransform to compare with.\n");
}

#endif
