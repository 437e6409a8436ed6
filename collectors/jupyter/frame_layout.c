#define Py_BUILD_CORE_MODULE
#include "collectors/jupyter/frame_layout.h"

#include <Python.h>

#if PY_VERSION_HEX >= 0x030e0000 || defined(Py_GIL_DISABLED)
const struct FrameLayout waitline_frame_layout = {0};
#else
#include <internal/pycore_frame.h>

#define AT(field) offsetof(_PyInterpreterFrame, field)
#if PY_VERSION_HEX >= 0x030d0000
const struct FrameLayout waitline_frame_layout = {AT(localsplus), AT(f_executable), AT(previous),
                                                  AT(instr_ptr),  AT(owner),        FRAME_OWNED_BY_CSTACK};
#elif PY_VERSION_HEX >= 0x030c0000
const struct FrameLayout waitline_frame_layout = {AT(localsplus), AT(f_code), AT(previous),
                                                  AT(prev_instr), AT(owner),  FRAME_OWNED_BY_CSTACK};
#else
const struct FrameLayout waitline_frame_layout = {AT(localsplus), AT(f_code), AT(previous),
                                                  AT(prev_instr), AT(owner),  -1};
#endif
#endif
