// Appends a Protocol Buffers message to a string. No library for this is both light and on conda-forge.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace waitline::perfetto {

using Field = std::uint32_t;

class Writer {
 public:
  explicit Writer(std::string& bytes) : bytes_(bytes) {}
  /// A message within another, which ends with this object.
  Writer(Writer& outer, Field field) : bytes_(outer.bytes_) {
    put(field << 3U | kDelimited);
    start_ = bytes_.size();
  }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() {
    if (start_ == 0) return;
    std::string length;
    Writer(length).put(bytes_.size() - start_);
    bytes_.insert(start_, length);
  }

  void add_number(Field field, std::uint64_t number) {
    put(field << 3U);
    put(number);
  }
  void add_fixed(Field field, std::uint64_t number) {
    put(field << 3U | kFixed);
    for (unsigned shift = 0; shift < 64; shift += 8) bytes_ += static_cast<char>(number >> shift);
  }
  void add_string(Field field, std::string_view text) {
    put(field << 3U | kDelimited);
    put(text.size());
    bytes_ += text;
  }

 private:
  static constexpr std::uint32_t kFixed = 1;
  static constexpr std::uint32_t kDelimited = 2;

  void put(std::uint64_t number) {
    for (; number >= 0x80; number >>= 7U) bytes_ += static_cast<char>(number | 0x80U);
    bytes_ += static_cast<char>(number);
  }

  std::string& bytes_;
  std::size_t start_ = 0;
};

}  // namespace waitline::perfetto
