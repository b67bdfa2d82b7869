#include "ptx_arithmetic/proof/proof.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <fstream>

namespace gridrun::ptx::proof {

std::vector<Proof> all_proofs() {
  std::vector<Proof> proofs;
  add_instruction_proofs(proofs);
  add_matrix_proofs(proofs);
  return proofs;
}

const std::vector<Bits>& InputMaker::inputs(const Proof& proof, int warps) {
  std::vector<Bits>& inputs = made_[{proof.input_key.empty() ? proof.id : proof.input_key, warps}];
  if (!inputs.empty()) return inputs;
  const std::size_t size = std::size_t{lane_count} * proof.inputs_per_thread;
  inputs.resize(warps * size);
#pragma omp parallel for if (warps > 1000)
  for (int warp = 0; warp < warps; ++warp) {
    Random random(warp);
    proof.make_inputs(random, warp, std::span(inputs).subspan(warp * size, size));
  }
  return inputs;
}

std::vector<Bits> run_on_cpu(const Proof& proof, std::span<const Bits> inputs) {
  const std::size_t read = std::size_t{lane_count} * proof.inputs_per_thread;
  const std::size_t written = std::size_t{lane_count} * proof.outputs_per_thread;
  const std::size_t warps = inputs.size() / read;
  std::vector<Bits> outputs(warps * written);
#pragma omp parallel for schedule(static, 1) if (proof.slow || inputs.size() > 100'000)
  for (std::size_t warp = 0; warp < warps; ++warp) {
    proof.run_warp(inputs.subspan(warp * read, read),
                   std::span(outputs).subspan(warp * written, written));
  }
  return outputs;
}

std::string digest_of(std::span<const Bits> outputs) {
  return fmt::format("{:016x}", XXH3_64bits(outputs.data(), outputs.size_bytes()));
}

std::map<std::string, std::string> read_digests(const std::string& path) {
  std::map<std::string, std::string> digests;
  std::ifstream file(path);
  for (std::string digest, id; file >> digest >> std::ws && std::getline(file, id);)
    digests[id] = digest;
  return digests;
}

std::string register_name(int width, int number) { return fmt::format("%b{}_{}", width, number); }

void* Register::data() {
  if (width_ == 1) return &mask_;
  return width_ == 64 ? static_cast<void*>(wide_.data()) : narrow_.data();
}

Bits Register::get(int lane) const {
  if (width_ == 1) return mask_ >> lane & 1;
  return width_ == 64 ? wide_[lane] : narrow_[lane];
}

void Register::set(int lane, Bits value) {
  mask_ = (mask_ & ~(1U << lane)) | (value & 1) << lane;
  narrow_[lane] = value;
  wide_[lane] = value;
}

}  // namespace gridrun::ptx::proof
