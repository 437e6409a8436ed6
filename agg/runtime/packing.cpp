#include "agg/runtime/packing.hpp"

#include <cereal/cereal.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <cstring>

#include "agg/runtime/checkpoints/state.hpp"

namespace waitline {
namespace {

// cereal's own binary archives make a virtual call into a stream for every number.
// These copy to and from a string.

class Packer : public cereal::OutputArchive<Packer, cereal::AllowEmptyClassElision> {
 public:
  Packer() : OutputArchive(this) {}

  [[gnu::always_inline]] void transfer(const void* data, std::size_t size) {
    if (used_ + size > bytes_.size()) [[unlikely]]
      grow(size);
    if (size > 0) std::memcpy(&bytes_[used_], data, size);
    used_ += size;
  }

  std::string take() {
    bytes_.resize(used_);
    return std::move(bytes_);
  }

 private:
  /// The string's capacity still doubles, but room that is never filled then takes no memory.
  [[gnu::noinline]] void grow(std::size_t size) {
    constexpr std::size_t kMostSpare = 1U << 16U;
    bytes_.resize(used_ + size + std::min(used_ + size, kMostSpare));
  }

  std::string bytes_;
  std::size_t used_ = 0;
};

class Unpacker : public cereal::InputArchive<Unpacker, cereal::AllowEmptyClassElision> {
 public:
  explicit Unpacker(std::string_view bytes) : InputArchive(this), bytes_(bytes) {}

  [[gnu::always_inline]] void transfer(void* data, std::size_t size) {
    if (size > bytes_.size()) [[unlikely]]
      cut_short();
    if (size > 0) std::memcpy(data, bytes_.data(), size);
    bytes_.remove_prefix(size);
  }
  /// Every element takes a byte, so a wrong count cannot make it allocate without bound.
  void check_count(std::uint64_t count) const {
    if (count > bytes_.size()) throw cereal::Exception("a list is longer than its data");
  }

 private:
  [[noreturn, gnu::noinline]] static void cut_short() { throw cereal::Exception("the data is cut short"); }

  std::string_view bytes_;
};

template <class Archive>
concept Ours = std::same_as<Archive, Packer> || std::same_as<Archive, Unpacker>;

template <Ours Archive, class Number>
  requires std::is_arithmetic_v<Number>
[[gnu::always_inline]] inline void serialize(Archive& archive, Number& number) {
  if constexpr (std::same_as<Number, bool> && std::same_as<Archive, Unpacker>) {
    std::uint8_t byte = 0;
    archive.transfer(&byte, 1);
    number = byte != 0;
  } else {
    archive.transfer(&number, sizeof number);
  }
}

template <Ours Archive, class Value>
void serialize(Archive& archive, cereal::NameValuePair<Value>& named) {
  archive(named.value);
}

template <Ours Archive, class Size>
void serialize(Archive& archive, cereal::SizeTag<Size>& tag) {
  archive(tag.size);
  if constexpr (std::same_as<Archive, Unpacker>) archive.check_count(tag.size);
}

template <Ours Archive, class Value>
void serialize(Archive& archive, cereal::BinaryData<Value>& block) {
  archive.transfer(block.data, block.size);
}

void save(Packer& packer, const MovedRank& moved) { packer(store_rank(*moved.state)); }

void load(Unpacker& unpacker, MovedRank& moved) {
  std::string bytes;
  unpacker(bytes);
  moved = load_rank(bytes);
}

template <class Value>
std::string pack_any(const Value& value) {
  Packer packer;
  packer(value);
  return packer.take();
}

template <class Value>
Value unpack_any(std::string_view bytes) {
  Value value;
  Unpacker{bytes}(value);
  return value;
}

}  // namespace
}  // namespace waitline

CEREAL_SETUP_ARCHIVE_TRAITS(waitline::Unpacker, waitline::Packer)

namespace waitline {

std::string pack(const Mail& mail) { return pack_any(mail); }
std::string pack(const std::vector<JobReport>& reports) { return pack_any(reports); }
std::string pack(const std::vector<News>& news) { return pack_any(news); }
std::vector<News> unpack_news(std::string_view bytes) { return unpack_any<std::vector<News>>(bytes); }
Mail unpack_mail(std::string_view bytes) { return unpack_any<Mail>(bytes); }
std::vector<JobReport> unpack_reports(std::string_view bytes) { return unpack_any<std::vector<JobReport>>(bytes); }

}  // namespace waitline
