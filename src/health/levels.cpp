#include "health/levels.hpp"

#include <fmt/format.h>

namespace gridrun {

std::string health_job_file(std::string_view level, double load_seconds,
                            std::optional<std::uint64_t> gpus) {
  constexpr std::string_view text = R"(name: health-{level}
device: all
{node}defaults: {{keep: none, timeout: 20s}}
jobs:
  - {{name: memory, op: memory_test, soak: {memory_seconds:.3f}}}
  - {{name: copy, op: copy, sweep: {{params.path: [to_device, to_host, within, peer]}}}}
  # The CPU verifies each product, and the GPU then compares every further launch bit for bit.
  - name: floats
    op: matmul
    shape: 4096
    inputs: {{a: {{uniform: [-1, 1]}}, b: {{uniform: [-1, 1]}}}}
    sweep: {{dtype: [f32, f64, tf32, f16, bf16, f16x3, f8e4m3, f8e5m2]}}
    <<: &load {{timing: {{samples: 20}}, soak: {product_seconds:.3f}}}
  - name: integers
    op: matmul
    shape: 4096
    inputs: {{a: {{uniform: [-128, 128]}}, b: {{uniform: [-128, 128]}}}}
    sweep: {{dtype: [i32, i8]}}
    <<: *load
)";
  constexpr int products = 10;
  return fmt::format(fmt::runtime(text), fmt::arg("level", level),
                     fmt::arg("node", gpus ? fmt::format("node: {{gpus: {}}}\n", *gpus) : ""),
                     fmt::arg("memory_seconds", load_seconds / 3),
                     fmt::arg("product_seconds", load_seconds * 2 / 3 / products));
}

}  // namespace gridrun
