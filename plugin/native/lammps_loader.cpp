// The file that LAMMPS loads. A fix compiled for another build would crash it, so this first compares the
// builds through LAMMPS's C interface, which is the same in all of them.
#include "built_for.h"

#include <cstdio>
#include <dlfcn.h>
#include <string>

namespace {

// The layout of lammpsplugin_t, whose header the wheel leaves out.
struct Registration {
  const char *version, *style, *name, *info, *author;
  void *creator, *handle;
};

template <typename Function> Function *find(const char *name)
{
  return reinterpret_cast<Function *>(dlsym(RTLD_DEFAULT, name));
}

std::string describe(int version, const std::string &mpi, int id_bytes)
{
  return "LAMMPS " + std::to_string(version) + " with " + mpi + " and " + std::to_string(8 * id_bytes) + "-bit ids";
}

std::string mismatch(void *lmp)
{
  auto version_of = find<int(void *)>("lammps_version");
  auto setting = find<int(void *, const char *)>("lammps_extract_setting");
  auto has_mpi = find<int()>("lammps_config_has_mpi_support");
  if (!version_of || !setting || !has_mpi) return "this LAMMPS does not export its symbols";
  const int version = version_of(lmp) - (version_of(lmp) == HOST_VERSION + 1);    // development builds add one
  const char *mpi = !has_mpi() ? "no MPI" : dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world") ? "Open MPI" : "MPICH";
  const std::string found = describe(version, mpi, setting(lmp, "tagint"));
  const std::string wanted = describe(HOST_VERSION, HOST_MPI, HOST_ID_BYTES);
  return found == wanted ? "" : "it was built for " + wanted + ", and this is " + found;
}

}    // namespace

extern "C" void lammpsplugin_init(void *lmp, void *handle, void (*register_style)(Registration *, void *))
{
  Dl_info self;
  dladdr(reinterpret_cast<void *>(&mismatch), &self);
  const std::string path = self.dli_fname;
  std::string problem = mismatch(lmp);
  if (problem.empty()) {
    if (void *fix = dlopen((path.substr(0, path.rfind('/') + 1) + "fix.so").c_str(), RTLD_NOW)) {
      Registration style = {nullptr, "fix", "waterprint", "fix waterprint " WATERPRINT_VERSION,
                            "the Waterprint developers", dlsym(fix, "waterprint_create_fix"), handle};
      return register_style(&style, lmp);
    }
    problem = dlerror();
  }
  // Not fatal, since the run may not use the fix.
  std::fprintf(stderr,
               "The Waterprint plugin is not loaded: %s. Build one for this program with "
               "`waterprint plugin-path lammps --host PROGRAM`.\n",
               problem.c_str());
}
