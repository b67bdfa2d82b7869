# The compilers and libraries that build gridrun without root, and the portable tarball.
name: gridrun
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cmake >=3.25
  - ninja
  - patchelf
  - pkg-config
  - gxx_linux-64 =13
  - sysroot_linux-64 =2.28
  - libstdcxx >=15 # users' kernels are loaded beside it, so it must be as new as their g++
  - cuda-version =12.6
  - cuda-nvcc
  - cuda-cudart-static
  - cxxopts
  - fmt
  - libzip
  - nlohmann_json
  - pugixml
  - re2 =2023.03.02 # later ones bring dozens of Abseil's libraries
  - spdlog >=1.12 # earlier ones bring a fmt of their own
  - xxhash
  - yaml-cpp
