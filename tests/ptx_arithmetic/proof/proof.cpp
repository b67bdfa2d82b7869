#include "ptx_arithmetic/proof/proof.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <fstream>

#include "ptx/launch.hpp"
#include "ptx/module.hpp"

namespace gridrun::ptx::proof {

std::vector<Proof> all_proofs() {
  std::vector<Proof> proofs;
  add_instruction_proofs(proofs);
  add_matrix_proofs(proofs);
  add_kernel_proofs(proofs);
  return proofs;
}

std::string module_text(std::span<const Proof> proofs) {
  std::string text =
      ".version 8.7\n.target sm_90\n.address_size 64\n.shared .align 32 .b8 tile[5120];\n";
  for (std::size_t i = 0; i < proofs.size(); ++i) {
    text += fmt::format(
        "// {}\n.visible .entry proof{}(.param .u64 in, .param .u64 out) {{\n"
        ".reg .pred %b1_<32>; .reg .b8 %b8_<32>; .reg .b16 %b16_<32>; .reg .b32 %b32_<32>;\n"
        ".reg .b64 %b64_<32>, %in, %out; .reg .b32 %lane, %thread;\n"
        "ld.param.u64 %in, [in]; ld.param.u64 %out, [out]; mov.u32 %lane, %tid.x;\n"
        "mov.u32 %thread, %ctaid.x; mad.lo.u32 %thread, %thread, 32, %lane;\n"
        "mad.wide.u32 %in, %thread, {}, %in; mad.wide.u32 %out, %thread, {}, %out;\n{}ret;\n}}\n",
        proofs[i].id, i, 8 * proofs[i].inputs_per_thread, 8 * proofs[i].outputs_per_thread,
        proofs[i].body);
  }
  return text;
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
  if (!proof.run_warp) return run_interpreted(proof, inputs);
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

std::vector<Bits> run_interpreted(const Proof& proof, std::span<const Bits> inputs) {
  const std::size_t threads = inputs.size() / proof.inputs_per_thread;
  std::vector<Bits> copy(inputs.begin(), inputs.end());
  std::vector<Bits> outputs(threads * proof.outputs_per_thread);
  Memory memory;
  Module module(module_text({&proof, 1}), proof.id, memory);
  const std::array<Address, 2> addresses{
      memory.adopt("in", std::as_writable_bytes(std::span(copy))).address,
      memory.adopt("out", std::as_writable_bytes(std::span(outputs))).address};
  const auto parameters = std::as_bytes(std::span(addresses));
  const Launch launch{{{threads / lane_count}, {lane_count}},
                      {parameters.begin(), parameters.end()}};
  const LaunchResult result = run(*module.find_kernel("proof0"), launch, memory);
  if (result.unsupported) throw std::runtime_error(proof.id + ": " + result.unsupported->text());
  for (const Finding& finding : result.findings) {
    if (is_error(finding.kind)) throw std::runtime_error(proof.id + ": " + finding.message);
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
