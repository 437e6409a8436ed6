#include "collectors/node/symbols/frame_rules.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/auxv.h>

#include "collectors/node/symbols/imports.hpp"

namespace waitline {
namespace {

#if defined(__aarch64__)
constexpr int kFramePointer = 29;
constexpr int kStackPointer = 31;
constexpr int kReturnAddress = 30;
constexpr bool kHasLinkRegister = true;
#else
constexpr int kFramePointer = 6;
constexpr int kStackPointer = 7;
constexpr int kReturnAddress = 16;
constexpr bool kHasLinkRegister = false;
#endif
constexpr std::uint32_t kMaxCachedRules = 1U << 16U;

/// Where a register is saved, from the caller's stack pointer.
std::optional<std::int32_t> saved_at(Dwarf_Frame* frame, int number) {
  std::array<Dwarf_Op, 3> room{};
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (dwarf_frame_register(frame, number, room.data(), &operations, &count) != 0 || count != 2 ||
      operations[0].atom != DW_OP_call_frame_cfa || operations[1].atom != DW_OP_plus_uconst) {
    return std::nullopt;
  }
  return static_cast<std::int32_t>(operations[1].number);
}

/// So the first function of a thread says that it has no caller.
bool lacks_return_address(Dwarf_Frame* frame) {
  std::array<Dwarf_Op, 3> room{};
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  return dwarf_frame_register(frame, kReturnAddress, room.data(), &operations, &count) == 0 && count == 0 &&
         operations != nullptr;
}

}  // namespace

FrameRules::FrameRules() : elf_(nullptr, elf_end), table_(nullptr, dwarf_cfi_end) {
  elf_version(EV_CURRENT);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): every process on the node has the same one
  const auto* own = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
  if (own == nullptr) return;
  const auto* bytes = reinterpret_cast<const char*>(own);
  image_.assign(bytes, bytes + own->e_shoff + std::size_t{own->e_shnum} * own->e_shentsize);
  elf_.reset(elf_memory(image_.data(), image_.size()));
  if (elf_) table_.reset(dwarf_getcfi_elf(elf_.get()));
}

FrameRules::FrameRules(const FileDescriptor& file) : elf_(nullptr, elf_end), table_(nullptr, dwarf_cfi_end) {
  elf_version(EV_CURRENT);
  if (file) elf_.reset(elf_begin(file.get(), ELF_C_READ_MMAP, nullptr));
  if (!elf_) return;
  elf_cntl(elf_.get(), ELF_C_FDREAD);
  table_.reset(dwarf_getcfi_elf(elf_.get()));
}

std::uint64_t FrameRules::address_at(std::uint64_t file_offset) const {
  GElf_Phdr segment{};
  for (int index = 0; elf_ && gelf_getphdr(elf_.get(), index, &segment) != nullptr; ++index) {
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 && file_offset < segment.p_offset + segment.p_filesz)
      return file_offset - segment.p_offset + segment.p_vaddr;
  }
  return file_offset;
}

const std::string& FrameRules::import_before(std::uint64_t return_address) {
  constexpr std::size_t kMostCachedCalls = 4096;
  if (imports_.size() == kMostCachedCalls) imports_.clear();
  const auto [entry, is_new] = imports_.try_emplace(return_address);
  if (is_new) entry->second = import_called_before(return_address, *this, elf_.get());
  return entry->second;
}

std::string_view FrameRules::code(std::uint64_t from, std::uint64_t to) const {
  std::size_t size = 0;
  const char* image = elf_ ? elf_rawfile(elf_.get(), &size) : nullptr;
  GElf_Phdr segment{};
  for (int index = 0; image != nullptr && gelf_getphdr(elf_.get(), index, &segment) != nullptr; ++index) {
    if (segment.p_type != PT_LOAD || from < segment.p_vaddr || to < from || to - segment.p_vaddr > segment.p_filesz)
      continue;
    const std::uint64_t offset = from - segment.p_vaddr + segment.p_offset;
    if (offset <= size) return std::string_view(image, size).substr(offset, to - from);
  }
  return {};
}

FrameRule FrameRules::rule(std::uint64_t address) {
  if (const FrameRule* known = known_.find(address)) return *known;
  if (known_.size() == kMaxCachedRules) known_.clear();
  return known_[address] = look_up(address);
}

FrameRule FrameRules::look_up(std::uint64_t address) const {
  Dwarf_Frame* found = nullptr;
  if (!table_ || dwarf_cfi_addrframe(table_.get(), address, &found) != 0) return {};
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> frame(found, std::free);
  if (lacks_return_address(found)) return {.is_outermost = true};
  Dwarf_Op* base = nullptr;
  std::size_t count = 0;
  const std::optional<std::int32_t> return_address = saved_at(found, kReturnAddress);
  if ((!return_address && !kHasLinkRegister) || dwarf_frame_cfa(found, &base, &count) != 0 || count != 1 ||
      base->atom != DW_OP_bregx || (base->number != kFramePointer && base->number != kStackPointer)) {
    return {};
  }
  return {true, base->number == kFramePointer, static_cast<std::int32_t>(base->number2), return_address.value_or(0),
          saved_at(found, kFramePointer).value_or(0)};
}

}  // namespace waitline
