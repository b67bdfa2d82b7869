#include "device/nvml.hpp"

#include <dlfcn.h>

namespace gridrun::nvml {

void* find_function(const char* name) {
  static void* const library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  return library ? dlsym(library, name) : nullptr;
}

Status start() {
  static const Status status =
      find_function("nvmlInit_v2") ? call("nvmlInit_v2") : Status::library_not_found;
  return status;
}

}  // namespace gridrun::nvml
