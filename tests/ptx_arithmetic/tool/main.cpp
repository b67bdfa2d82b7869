// Records a GPU's bits for every arithmetic and matrix instruction. See docs/internals.md.
#include <cuda_runtime_api.h>
#include <fmt/format.h>
#include <fmt/ostream.h>
#include <fmt/ranges.h>

#include <cstdio>
#include <filesystem>
#include <fstream>

#include "ptx_arithmetic/proof/proof.hpp"

namespace gridrun::ptx::proof {
namespace {

constexpr const char* usage =
    "usage: ptx_bits kernels > kernels.ptx\n"
    "       ptx_bits record KERNELS.cubin FOLDER TIMES  on a GPU; also tries TIMES as many inputs\n"
    "       ptx_bits check FOLDER [PREFIX]              on the CPU, all 2^32 inputs included\n";

void require(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

std::vector<Bits> run_on_gpu(cudaKernel_t kernel, const Proof& proof,
                             std::span<const Bits> inputs) {
  const std::size_t threads = inputs.size() / proof.inputs_per_thread;
  std::vector<Bits> outputs(threads * proof.outputs_per_thread);
  const std::size_t size = std::span(outputs).size_bytes();
  void* in = nullptr;
  void* out = nullptr;
  require(cudaMallocAsync(&in, inputs.size_bytes(), nullptr));
  require(cudaMallocAsync(&out, size, nullptr));
  require(cudaMemcpy(in, inputs.data(), inputs.size_bytes(), cudaMemcpyHostToDevice));
  require(cudaMemset(out, 0, size));
  std::array<void*, 2> arguments{static_cast<void*>(&in), static_cast<void*>(&out)};
  require(cudaLaunchKernel(kernel, threads / lane_count, lane_count, arguments.data(), 0, nullptr));
  require(cudaMemcpy(outputs.data(), out, size, cudaMemcpyDeviceToHost));
  require(cudaFreeAsync(in, nullptr));
  require(cudaFreeAsync(out, nullptr));
  return outputs;
}

// Prints the first few threads whose outputs differ.
bool agree(const Proof& proof, std::span<const Bits> inputs, std::span<const Bits> gpu,
           std::span<const Bits> cpu) {
  const std::size_t reads = proof.inputs_per_thread;
  const std::size_t writes = proof.outputs_per_thread;
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < gpu.size() / writes; ++i) {
    const auto wanted = gpu.subspan(i * writes, writes);
    const auto found = cpu.subspan(i * writes, writes);
    if (std::ranges::equal(wanted, found) || ++wrong > 12) continue;
    fmt::print("  thread {}: {:x} -> GPU {:x}, CPU {:x}\n", i,
               fmt::join(inputs.subspan(i * reads, reads), " "), fmt::join(wanted, " "),
               fmt::join(found, " "));
  }
  if (wrong != 0) fmt::print("{}: {} of {} threads differ\n", proof.id, wrong, gpu.size() / writes);
  return wrong == 0;
}

// Keeps the outputs of a proof that fails, so that `check` can show them with no GPU.
int record(const std::vector<Proof>& proofs, const std::string& cubin, const std::string& folder,
           int times) {
  cudaLibrary_t library = nullptr;
  require(
      cudaLibraryLoadFromFile(&library, cubin.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  std::filesystem::create_directories(folder);
  std::ofstream digests(folder + "/h100_digests.txt");
  InputMaker maker;
  int failures = 0;
  for (std::size_t i = 0; i < proofs.size(); ++i) {
    const Proof& proof = proofs[i];
    cudaKernel_t kernel = nullptr;
    require(cudaLibraryGetKernel(&kernel, library, fmt::format("proof{}", i).c_str()));
    const auto& inputs = maker.inputs(proof, proof.warps * (proof.input_key.empty() ? 1 : times));
    const std::vector<Bits> gpu = run_on_gpu(kernel, proof, inputs);
    const auto kept =
        std::span(gpu).first(std::size_t{lane_count} * proof.warps * proof.outputs_per_thread);
    digests << digest_of(kept) << ' ' << proof.id << '\n';
    if (!proof.slow && agree(proof, inputs, gpu, run_on_cpu(proof, inputs))) continue;
    failures += proof.slow ? 0 : 1;
    std::ofstream(folder + "/" + proof.id + ".bin", std::ios::binary)
        .write(reinterpret_cast<const char*>(kept.data()),
               static_cast<std::streamsize>(kept.size_bytes()));
  }
  return failures;
}

int check(const std::vector<Proof>& proofs, const std::string& folder, std::string_view prefix) {
  const auto digests = read_digests(folder + "/h100_digests.txt");
  InputMaker maker;
  int failures = 0;
  for (const Proof& proof : proofs) {
    if (!proof.id.starts_with(prefix)) continue;
    const auto& inputs = maker.inputs(proof, proof.warps);
    const std::vector<Bits> cpu = run_on_cpu(proof, inputs);
    if (digests.contains(proof.id) && digests.at(proof.id) == digest_of(cpu)) continue;
    ++failures;
    std::vector<Bits> gpu(cpu.size());
    std::ifstream file(folder + "/" + proof.id + ".bin", std::ios::binary);
    file.read(reinterpret_cast<char*>(gpu.data()),
              static_cast<std::streamsize>(std::span(gpu).size_bytes()));
    if (!file || agree(proof, inputs, gpu, cpu))
      fmt::print("{}: not the recorded digest\n", proof.id);
  }
  return failures;
}

int run(const std::vector<std::string>& words) {
  const std::vector<Proof> proofs = all_proofs();
  int failures = 0;
  if (words.size() == 1 && words[0] == "kernels") {
    fmt::print("{}", module_text(proofs));
  } else if (words.size() == 4 && words[0] == "record") {
    failures = record(proofs, words[1], words[2], std::stoi(words[3]));
  } else if ((words.size() == 2 || words.size() == 3) && words[0] == "check") {
    failures = check(proofs, words[1], words.size() == 3 ? words[2] : "");
  } else {
    throw std::runtime_error(usage);
  }
  fmt::print(stderr, "{} proofs, {} failed\n", proofs.size(), failures);
  return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace gridrun::ptx::proof

int main(int argc, char** argv) try {
  return gridrun::ptx::proof::run({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
