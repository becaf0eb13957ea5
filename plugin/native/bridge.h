// Hands named arrays to an object in Python, for both hosts. bridge.py is the other side.
//
// Python is reached through dlsym, so that the one already running serves, and Python.h is not needed.
#pragma once

#include "built_for.h"

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <dlfcn.h>
#include <filesystem>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace waterprint {

struct Field {
  const char *name;
  const void *data;
  int64_t count;    // -1 for a single value
  char kind;        // 'i', 'f', or 's' for text
  char size;

  template <typename T>
  Field(const char *name, const T *data, int64_t count) :
      name(name), data(data), count(count), kind(std::is_floating_point_v<T> ? 'f' : 'i'), size(sizeof(T))
  {
  }
  template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
  Field(const char *name, const T &value) : Field(name, &value, -1)
  {
  }
  template <typename T> Field(const char *name, const std::vector<T> &all) : Field(name, all.data(), all.size()) {}
  Field(const char *name, const std::string &text) :
      name(name), data(text.data()), count(text.size()), kind('s'), size(1)
  {
  }
};

// Text stays valid until the next call.
struct Reply {
  const char *result = "", *log = "", *error = "";
};

using Entry = void (*)(const void *object, const char *method, const Field *, int, Reply *);

template <typename Function> Function *python_function(const char *name)
{
  void *address = dlsym(RTLD_DEFAULT, name);
  if (!address) throw std::runtime_error(std::string("this Python has no ") + name);
  return reinterpret_cast<Function *>(address);
}

inline void start_python()
{
  const bool hosts_own = dlsym(RTLD_DEFAULT, "Py_IsInitialized");
  if (!hosts_own) {
    if (!*PYTHON_LIBRARY)
      throw std::runtime_error(PYTHON_PROGRAM " has no shared library to embed. Install Waterprint into a "
                                              "Python that has one, or drive the simulation from Python");
    if (!dlopen(PYTHON_LIBRARY, RTLD_NOW | RTLD_GLOBAL)) throw std::runtime_error(dlerror());
  }
  const std::string found = python_function<const char *()>("Py_GetVersion")();
  if (found.rfind(PYTHON_VERSION ".", 0) != 0)
    throw std::runtime_error("this program brings Python " + found.substr(0, found.find(' ')) +
                             ", but Waterprint is installed for " PYTHON_VERSION
                             ". Install it into this program's Python, and run `waterprint plugin-path` there");
  if (python_function<int()>("Py_IsInitialized")()) return;

  setenv("OPENBLAS_NUM_THREADS", "1", 0);    // or NumPy starts a thread per core on every rank
  // A host's own libpython needs its own standard library, which Python looks for above the "program".
  // Ours would crash it, unless they happened to be of the same patch release.
  Dl_info library;
  std::error_code missing;
  dladdr(dlsym(RTLD_DEFAULT, "Py_IsInitialized"), &library);
  const bool ours = std::filesystem::equivalent(library.dli_fname, PYTHON_LIBRARY, missing);
  wchar_t *program = python_function<wchar_t *(const char *, size_t *)>("Py_DecodeLocale")(
      ours ? PYTHON_PROGRAM : library.dli_fname, nullptr);
  python_function<void(wchar_t *)>("Py_SetProgramName")(program);
  struct sigaction on_interrupt;    // stays the host's, though importing signal takes it over
  sigaction(SIGINT, nullptr, &on_interrupt);
  python_function<void(int)>("Py_InitializeEx")(0);
  const auto run = python_function<int(const char *)>("PyRun_SimpleString");
  run("import signal");
  if (!ours) run("import sys; sys.path.insert(0, " PYTHON_SITE ")");
  sigaction(SIGINT, &on_interrupt, nullptr);
  // Let other threads into Python. But a LAMMPS that brings its own shuts it down without taking the GIL.
  if (!(hosts_own && dlsym(RTLD_DEFAULT, "lammps_python_finalize"))) python_function<void *()>("PyEval_SaveThread")();
}

inline Entry connect()
{
  static Entry entry = nullptr;
  if (entry) return entry;
  start_python();
  const std::string code = PYTHON_IMPORT ".connect(" + std::to_string(uintptr_t(&entry)) + ")";
  const int state = python_function<int()>("PyGILState_Ensure")();
  python_function<int(const char *)>("PyRun_SimpleString")(code.c_str());
  python_function<void(int)>("PyGILState_Release")(state);
  if (!entry) throw std::runtime_error("cannot import waterprint with " PYTHON_PROGRAM);
  return entry;
}

// Calls a method of the Python object that belongs to `object`. A class's name as `method` makes that object.
inline Reply call(const void *object, const char *method, std::initializer_list<Field> fields = {})
{
  static std::string failure;
  Reply reply;
  try {
    reply.error = "interrupted";    // stands if Python cannot even answer
    connect()(object, method, fields.begin(), fields.size(), &reply);
  } catch (const std::runtime_error &error) {
    reply.error = (failure = error.what()).c_str();
  }
  return reply;
}

}    // namespace waterprint
