// Small helpers for text, and the wording that messages share.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gridrun {

using Words = std::span<const std::string_view>;

template <class... Texts>
constexpr std::array<std::string_view, sizeof...(Texts)> words(Texts... texts) {
  return {texts...};
}

// ASCII only, whatever the locale.
std::string to_lower(std::string_view text);
bool equal_ignoring_case(std::string_view left, std::string_view right);

std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);

// "; did you mean 'block'?" for a near miss, else "; expected one of: ...".
std::string spelling_hint(std::string_view word, std::span<const std::string_view> known);

// "1 element", "812 elements"
std::string counted(std::uint64_t count, std::string_view noun);
// "812 B", "1.5 GiB"
std::string format_bytes(std::uint64_t bytes);
// "0.120 ms", "2.310 s"
std::string format_seconds(double seconds);

// With control characters spelled out, so that a user's text cannot steer a terminal.
std::string printable(std::string_view text);
// The same, but keeping line ends.
std::string printable_lines(std::string_view text);
// At most `limit` bytes and "...", cut between characters.
std::string shortened(std::string_view text, std::size_t limit);

// One word for a POSIX shell.
std::string shell_quoted(std::string_view word);

}  // namespace gridrun
