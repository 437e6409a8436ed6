#include "collectors/node/symbols/imports.hpp"

#include <gelf.h>

#include <cstring>

#include "collectors/node/symbols/frame_rules.hpp"
#include "core/text.hpp"

namespace waitline {
namespace {

/// 0 outside the file.
std::int32_t word_at(std::uint64_t address, const FrameRules& file) {
  std::int32_t word = 0;
  if (const std::string_view bytes = file.code(address, address + sizeof word); bytes.size() == sizeof word)
    std::memcpy(&word, bytes.data(), sizeof word);
  return word;
}

/// The place in which the loader leaves the callee's address, or 0.
std::uint64_t slot_of_call(std::uint64_t return_address, const FrameRules& file) {
#if defined(__x86_64__)
  constexpr std::uint64_t kLongestStub = 11;
  const std::uint64_t target = return_address + word_at(return_address - 4, file);
  const std::string_view opcode = file.code(return_address - 6, return_address - 4);
  // Code that is built with -fno-plt calls through the slot itself.
  if (opcode == "\xff\x15") return target;
  const std::size_t jump =
      opcode.ends_with('\xe8') ? file.code(target, target + kLongestStub).find("\xff\x25") : std::string_view::npos;
  return jump != std::string_view::npos ? target + jump + 6 + word_at(target + jump + 2, file) : 0;
#else
  constexpr std::uint32_t kLandingPad = 0xd503245f;
  const auto instruction = [&](std::uint64_t address) { return static_cast<std::uint32_t>(word_at(address, file)); };
  const auto signed_bits = [](std::uint32_t bits, int count) {
    return std::int64_t{static_cast<std::int32_t>(bits << (32 - count))} >> (32 - count);
  };
  const std::uint32_t call = instruction(return_address - 4);
  if (call >> 26U != 0x25) return 0;
  std::uint64_t stub = return_address - 4 + 4 * signed_bits(call, 26);
  if (instruction(stub) == kLandingPad) stub += 4;
  // A stub begins with "adrp x16, page" and "ldr x17, [x16, offset]".
  const std::uint32_t page = instruction(stub);
  const std::uint32_t load = instruction(stub + 4);
  if ((page & 0x9f00001fU) != 0x90000010 || (load & 0xffc003ffU) != 0xf9400211) return 0;
  return (stub & ~std::uint64_t{0xfff}) + 4096 * signed_bits((page >> 3U & 0x1ffffcU) | (page >> 29U & 3U), 21) +
         8 * (load >> 10U & 0xfffU);
#endif
}

std::string name_of_symbol(Elf* elf, std::size_t table, std::size_t index) {
  Elf_Scn* section = elf_getscn(elf, table);
  GElf_Shdr header{};
  GElf_Sym symbol{};
  if (gelf_getshdr(section, &header) == nullptr ||
      gelf_getsym(elf_getdata(section, nullptr), static_cast<int>(index), &symbol) == nullptr)
    return "";
  const char* name = elf_strptr(elf, header.sh_link, symbol.st_name);
  return name != nullptr ? printable(name) : "";
}

}  // namespace

std::string import_called_before(std::uint64_t return_address, const FrameRules& file, Elf* elf) {
  const std::uint64_t slot = slot_of_call(return_address, file);
  // The calls' own relocations come last, and a large library has millions of others.
  std::size_t sections = 0;
  if (slot == 0 || elf_getshdrnum(elf, &sections) != 0) return "";
  while (sections-- > 1) {
    Elf_Scn* section = elf_getscn(elf, sections);
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_RELA) continue;
    Elf_Data* data = elf_getdata(section, nullptr);
    GElf_Rela relocation{};
    for (int index = 0; gelf_getrela(data, index, &relocation) != nullptr; ++index) {
      if (relocation.r_offset == slot) return name_of_symbol(elf, header.sh_link, GELF_R_SYM(relocation.r_info));
    }
  }
  return "";
}

}  // namespace waitline
