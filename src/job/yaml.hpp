// YAML text to a tree and back, within limits that refuse a hostile file quickly.
#pragma once

#include "job/diagnostics.hpp"

namespace gridrun {

constexpr std::size_t max_job_file_bytes = 4 << 20;
constexpr std::size_t max_nesting = 64;
constexpr std::uint64_t max_nodes = 1'000'000;

// One document, with aliases shared and `<<` merged. Mistakes that reading can go on after, such
// as a repeated key, go to `diagnostics`; others are thrown.
NodePtr read_yaml(SourceText source, Diagnostics& diagnostics,
                  std::uint64_t node_limit = max_nodes);

// Reads back as the same tree. Shared nodes become anchors.
std::string write_yaml(const Node& root);

}  // namespace gridrun
