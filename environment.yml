# The compilers and libraries that build gridrun, for a user without root. See docs/install.md.
name: gridrun
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cmake >=3.25
  - ninja
  - pkg-config
  - gxx_linux-64 =13
  - cuda-version =13.0
  - cuda-nvcc
  - cuda-cudart-static
  - cxxopts
  - fmt
  - libzip
  - nlohmann_json
  - pugixml
  - re2
  - spdlog >=1.12 # earlier ones bring a fmt of their own
  - xxhash
  - yaml-cpp
