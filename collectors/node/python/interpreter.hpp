// Reads the threads and stacks of a CPython in another process. That runs on meanwhile, so every read can fail.
#pragma once

#include <map>
#include <unordered_map>

#include "collectors/node/symbols/modules.hpp"
#include "collectors/python/frame_reader.hpp"

namespace waitline {

class Interpreter {
 public:
  /// Nothing if the process has none. Throws std::runtime_error, with the cause, for one that cannot be read.
  static std::optional<Interpreter> find(pid_t process, Modules& modules);

  /// The state of each thread, by its id as the process knows it.
  std::map<pid_t, python::Address> threads();
  /// The innermost frame first. False if the stack changed underneath.
  bool read_stack(python::Address thread, std::vector<CodePlace>& stack);

  [[nodiscard]] const Module* module() const { return module_; }
  /// Of all that a thread can sleep on, only the GIL lies there.
  [[nodiscard]] bool is_in_runtime(python::Address address) const {
    return address >= runtime_ && address < runtime_end_;
  }

 private:
  class Memory {
   public:
    explicit Memory(pid_t process) : process_(process) {}
    bool read(python::Address address, void* target, std::size_t bytes) const;

   private:
    pid_t process_;
  };

  struct Code {
    python::CodeHead head;
    std::uint64_t checked = 0;  // in this reading of a stack
    std::string function;
    std::string file;
    std::string line_table;
  };

  explicit Interpreter(pid_t process) : memory_(process) {}
  [[nodiscard]] python::FrameReader<const Memory> reader() const { return {memory_, *layout_}; }
  const Code* code_at(python::Address address);

  Memory memory_;
  const python::Layout* layout_ = nullptr;
  const Module* module_ = nullptr;
  python::Address runtime_ = 0;
  python::Address runtime_end_ = 0;
  python::Address code_type_ = 0;
  std::uint64_t readings_ = 0;
  std::unordered_map<python::Address, Code> codes_;
  std::size_t code_bytes_ = 0;
};

bool is_interpreter_file(std::string_view file);

}  // namespace waitline
