#include "collectors/node/unwinder.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <sstream>

namespace waitline {
namespace {

constexpr std::size_t kMaxFrames = 64;
constexpr std::size_t kMaxFiles = 4096;
/// Code that is made at run time is in no file, and must not cause a reading each time.
constexpr Duration kBetweenMapReadings = 1s;

}  // namespace

void Unwinder::read_mappings() {
  std::ifstream list("/proc/" + std::to_string(process_) + "/maps");
  std::vector<Mapping> mappings;
  for (std::string line; std::getline(list, line);) {
    if (line.find(" r-x") == std::string::npos) continue;
    Mapping mapping;
    std::uint64_t offset = 0;
    std::string skipped;
    std::string name;
    std::istringstream fields(line);
    (fields >> std::hex >> mapping.begin).ignore() >> mapping.end >> skipped >> offset >> skipped >> skipped >> std::ws;
    if (!std::getline(fields, name) || files_.size() == kMaxFiles) continue;
    mapping.file = &*files_.try_emplace(name, name, mapping.end - mapping.begin).first;
    mapping.first_address = mapping.file->second.address_at(offset);
    mappings.push_back(mapping);
  }
  // A process that has ended has no list, and its last samples still need one.
  if (!mappings.empty()) mappings_ = std::move(mappings);
}

const Unwinder::Mapping* Unwinder::find(std::uint64_t address, NodeTime now) {
  const auto found = std::ranges::upper_bound(mappings_, address, {}, &Mapping::end);
  if (found != mappings_.end() && found->begin <= address) return &*found;
  if (now < next_reading_) return nullptr;
  next_reading_ = now + kBetweenMapReadings;
  read_mappings();
  return find(address, now);
}

std::vector<CodeAddress> Unwinder::unwind(const StackCopy& stack, NodeTime now) {
  const auto word_at = [&](std::uint64_t place) {
    std::uint64_t word = 0;
    const std::uint64_t index = place - stack.stack_pointer;
    if (index < stack.bytes.size() && index + sizeof word <= stack.bytes.size())
      std::memcpy(&word, &stack.bytes[index], sizeof word);
    return word;
  };
  std::vector<CodeAddress> frames;
  StackCopy frame = stack;
  while (const Mapping* mapping = frames.size() < kMaxFrames ? find(frame.instruction, now) : nullptr) {
    auto& [name, rules] = *mapping->file;
    frames.push_back({&name, frame.instruction - mapping->begin + mapping->first_address});
    const FrameRule rule = rules.rule(frames.back().address);
    if (!rule.known) break;
    const std::uint64_t caller_stack =
        (rule.from_frame_pointer ? frame.frame_pointer : frame.stack_pointer) + rule.caller_stack;
    const std::uint64_t return_address = word_at(caller_stack + rule.return_address);
    if (caller_stack <= frame.stack_pointer || return_address == 0) break;
    // In an epilogue the register is restored already, and its place is below the stack pointer.
    const std::uint64_t saved = caller_stack + rule.frame_pointer;
    if (rule.frame_pointer != 0 && saved >= frame.stack_pointer) frame.frame_pointer = word_at(saved);
    frame.stack_pointer = caller_stack;
    frame.instruction = return_address - 1;  // within the call
  }
  return frames;
}

}  // namespace waitline
