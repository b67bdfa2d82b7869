#include <string>

#include "kernels/cuda_check.hpp"
#include "kernels/matmul/hopper/tensor_map.hpp"

namespace gridrun::matmul {
namespace {

using Encoder = decltype(&cuTensorMapEncodeTiled);

// Found at run time, since linking libcuda would stop the program on a machine with no driver.
Encoder find_encoder() {
  constexpr const char* name = "cuTensorMapEncodeTiled";
  void* function = nullptr;
#if CUDART_VERSION >= 12050
  const cudaError_t status =
      cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault, nullptr);
#else
  const cudaError_t status = cudaGetDriverEntryPoint(name, &function, cudaEnableDefault, nullptr);
#endif
  check_cuda(status, "looking for cuTensorMapEncodeTiled");
  if (!function) throw CaseFailure(Reason::launch, "the driver lacks cuTensorMapEncodeTiled");
  return reinterpret_cast<Encoder>(function);
}

CUtensorMapDataType bits_of_size(std::size_t bytes) {
  if (bytes == 1) return CU_TENSOR_MAP_DATA_TYPE_UINT8;
  if (bytes == 2) return CU_TENSOR_MAP_DATA_TYPE_UINT16;
  return bytes == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32 : CU_TENSOR_MAP_DATA_TYPE_UINT64;
}

}  // namespace

CUtensorMap make_tensor_map(const Operand& operand, Dtype dtype, unsigned box_rows,
                            unsigned box_columns, BoxLayout layout) {
  static const Encoder encode = find_encoder();
  const std::size_t element_bytes = size_of(dtype);
  const cuuint64_t sizes[] = {operand.columns, operand.rows};
  const cuuint64_t pitch_bytes = operand.pitch * element_bytes;
  const cuuint32_t box[] = {box_columns, box_rows};
  const cuuint32_t every_element[] = {1, 1};
  const bool swizzled = layout == BoxLayout::swizzled;
  CUtensorMap map;
  const CUresult status =
      encode(&map, bits_of_size(element_bytes), 2, const_cast<void*>(operand.data), sizes,
             &pitch_bytes, box, every_element, CU_TENSOR_MAP_INTERLEAVE_NONE,
             swizzled ? CU_TENSOR_MAP_SWIZZLE_128B : CU_TENSOR_MAP_SWIZZLE_NONE,
             CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS) {
    throw CaseFailure(Reason::launch,
                      "driver error " + std::to_string(status) + " while encoding a tensor map");
  }
  return map;
}

}  // namespace gridrun::matmul
