// Reads the threads and stacks of a CPython in another process. That runs on meanwhile, so every read can fail.
#pragma once

#include <map>
#include <unordered_map>

#include "collectors/node/symbols/modules.hpp"
#include "collectors/python/frame_reader.hpp"

namespace waitline {

class Interpreter {
 public:
  /// It knows no layout, and so reads nothing.
  explicit Interpreter(pid_t process) : memory_(process) {}
  /// Nothing if the process has none. Throws std::runtime_error, with the cause, for one that cannot be read.
  static std::optional<Interpreter> find(pid_t process, std::span<const MappedFile> files, Modules& modules);

  /// A thread has one in each interpreter that it has entered, the latest first.
  using ThreadStates = std::vector<python::Address>;

  /// By the thread's id as the process knows it.
  std::map<pid_t, ThreadStates> threads();
  /// The innermost frame first. False if the stack changed underneath. Where asyncio's loop has nothing to do, its own
  /// frames give way to the coroutines that its main task waits in.
  bool read_stack(const ThreadStates& thread, std::vector<CodePlace>& stack);

  /// The first variables of a frame in the stack that was read last. Those that are not set or cannot be read are 0.
  using Locals = std::array<python::Address, 12>;
  [[nodiscard]] Locals locals_at(std::size_t level) const;
  [[nodiscard]] python::Address address_at(std::size_t level) const {
    return level < frames_.size() ? frames_[level].address : 0;
  }
  /// 0 for anything but a positive integer.
  [[nodiscard]] std::uint32_t count_in(python::Address object) const;
  bool is_collecting_garbage();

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

  [[nodiscard]] python::FrameReader<const Memory> reader() const { return {memory_, layout_}; }
  const Code* code_at(python::Address address);
  bool add_places(std::span<const python::Frame> frames, std::vector<CodePlace>& stack);
  [[nodiscard]] pid_t id_of(python::Address thread) const;
  [[nodiscard]] python::Address find_collecting_flag() const;
  /// The innermost first.
  [[nodiscard]] std::vector<python::Frame> coroutines_of(python::Address task) const;

  Memory memory_;
  python::Layout layout_;
  const Module* module_ = nullptr;
  python::Address runtime_ = 0;
  python::Address runtime_end_ = 0;
  python::Address code_type_ = 0;
  python::Address coroutine_type_ = 0;
  python::Address integer_type_ = 0;
  std::optional<python::Address> collecting_;  // the garbage collector's flag; 0 if it cannot be found
  std::vector<python::Frame> frames_;          // of the stack that was read last
  std::uint64_t readings_ = 0;
  std::unordered_map<python::Address, Code> codes_;
  std::size_t code_bytes_ = 0;
};

bool is_interpreter_file(std::string_view file);

}  // namespace waitline
