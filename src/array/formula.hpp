// Arrays that a job gives as an expression over their indices.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "array/host_array.hpp"
#include "numeric/expression.hpp"

namespace gridrun {

// The integers that an expression for an element of `dtype` may pass through.
constexpr IntegerRange integer_range_for(Dtype dtype) {
  return dtype == Dtype::u64 ? IntegerRange::up_to_2_64 : IntegerRange::i64;
}

// An expression over an array's indices, with each of its names resolved.
class Formula {
 public:
  // What the names may stand for, besides `i`, `i0`, `i1`, ...
  struct Names {
    std::function<std::optional<Number>(const std::string&)> param;
    std::vector<std::string_view> known_params;  // for spelling hints
    std::map<std::string, Shape> inputs;
  };

  // Throws BadInput for a name that stands for nothing, or is used in the wrong way.
  Formula(std::shared_ptr<const Expression> expression, Shape shape, const Names& names);

  // Two formulas with the same key have the same values on the same inputs.
  [[nodiscard]] std::string key() const;

  enum class Overflow : std::uint8_t { refuse, wrap };
  // Its values, rounded once to `dtype`. Reading throws BadInput, naming the element.
  [[nodiscard]] SharedSource source(Dtype dtype, Overflow overflow,
                                    const std::map<std::string, SharedArray>& inputs = {}) const;

  struct Binding {
    enum class Kind : std::uint8_t { constant, flat_index, axis_index, input } kind;
    Number constant;
    std::uint64_t stride = 1;  // of an axis
    std::uint64_t extent = 1;  // of an axis, or an input's element count
    Shape shape;               // of an input
    SharedArray input;
  };

 private:
  [[nodiscard]] Binding bind(const std::string& name, const Names& names) const;
  void check_uses() const;
  void check_corners() const;

  std::shared_ptr<const Expression> expression_;
  Shape shape_;
  std::vector<Binding> bindings_;  // one for each of the expression's names
};

}  // namespace gridrun
