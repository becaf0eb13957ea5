// fix waterprint: passes each rank's atoms to lammps/fix.py, and its values back.
#include "bridge.h"

#include "atom.h"
#include "comm.h"
#include "domain.h"
#include "error.h"
#include "fix.h"
#include "force.h"
#include "memory.h"
#include "modify.h"
#include "universe.h"
#include "update.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <sstream>
#include <vector>

#if defined(OPEN_MPI) != HOST_HAS_OPEN_MPI
#error "this compiler's MPI is not the one that LAMMPS was built with"
#endif

namespace {
using namespace LAMMPS_NS;

void gather(MPI_Comm *world, char *own, int size, char *all, int *sizes, int *offsets, int everywhere)
{
#ifndef MPI_STUBS
  if (everywhere)
    MPI_Allgatherv(own, size, MPI_BYTE, all, sizes, offsets, MPI_BYTE, *world);
  else
    MPI_Gatherv(own, size, MPI_BYTE, all, sizes, offsets, MPI_BYTE, 0, *world);
#endif
}

void swap(MPI_Comm *world, char *own, int *going, int *from, char *all, int *coming, int *to)
{
#ifndef MPI_STUBS
  MPI_Alltoallv(own, going, from, MPI_BYTE, all, coming, to, MPI_BYTE, *world);
#endif
}

class FixWaterprint : public Fix {
 public:
  FixWaterprint(LAMMPS *lmp, int narg, char **arg) : Fix(lmp, narg, arg)
  {
    std::string words;
    size_peratom_cols = 0;
    for (int i = 3; i < narg; i++) words += std::string(arg[i]) + '\0';
    std::istringstream(call("LammpsFix",
                            {{"words", words}, {"units", std::string(update->unit_style)},
                             {"dimensions", domain->dimension}, {"has_ids", atom->tag_enable},
                             {"rank", comm->me}, {"size", comm->nprocs},
                             {"partition", universe->nworlds > 1 ? universe->iworld : -1},
                             {"instance", lmp->initclock}, {"world", intptr_t(&world)},
                             {"gather", intptr_t(&gather)}, {"swap", intptr_t(&::swap)}})) >>
        nevery >> peratom_flag >> in_background;
    size_vector = std::stoi(send_atoms("count_columns", 0));
    means.resize(size_vector);
    vector_flag = 1;
    extvector = 0;
    global_freq = 1;    // between strides, a mean is computed when it is asked for
    if (!peratom_flag) return;    // an array that follows its atoms makes KOKKOS sort them on the host
    peratom_freq = nevery;
    maxexchange = size_peratom_cols = size_vector;
    grow_arrays(atom->nmax);
    atom->add_callback(Atom::GROW);
  }

  ~FixWaterprint() override
  {
    waterprint::call(this, "close");
    if (peratom_flag) atom->delete_callback(id, Atom::GROW);
    memory->destroy(array_atom);
  }

  int setmask() override
  {
    using namespace FixConst;
    return PRE_FORCE | END_OF_STEP | MIN_PRE_FORCE | POST_RUN;
  }

  void setup(int) override
  {
    if (!has_run || on_stride()) record();
    has_run = true;
    call("start_run", {{"step", update->ntimestep}, {"final_step", update->endstep}});
  }

  // Forces and other fixes may use the per-atom values before the step ends.
  void pre_force(int) override
  {
    if (peratom_flag && on_stride()) refresh();
  }

  void end_of_step() override
  {
    if (in_background)
      send_atoms("store_later", state());
    else
      record();
  }

  void min_setup(int) override
  {
    call("start_run", {{"step", update->ntimestep}, {"final_step", -1}});
    min_pre_force(0);
  }

  void min_pre_force(int) override { pre_force(0); }

  void post_run() override
  {
    if (peratom_flag && state() != evaluated) std::fill_n(array_atom[0], bigint(atom->nlocal) * size_vector, NAN);
    call("end_run", {{"step", update->ntimestep}});
  }

  double compute_vector(int column) override
  {
    refresh();
    return means[column];
  }

  // Values follow their atoms, which LAMMPS may sort or move between ranks before a dump.
  void grow_arrays(int rows) override { memory->grow(array_atom, std::max(rows, 1), size_vector, "waterprint"); }
  void copy_arrays(int from, int to, int) override { pack_exchange(from, array_atom[to]); }
  int pack_exchange(int i, double *to) override { return std::copy_n(array_atom[i], size_vector, to) - to; }
  int unpack_exchange(int i, double *from) override
  {
    std::copy_n(from, size_vector, array_atom[i]);
    return size_vector;
  }

 private:
  std::vector<double> means;
  uint64_t evaluated = 0;    // the state that the values belong to
  bool has_run = false, in_background = false;

  bool on_stride() const { return update->ntimestep % nevery == 0; }

  // A hash of the step, the box and all atoms, in any order. Commands move atoms without changing the step.
  uint64_t state() const
  {
    const auto mixed = [](std::initializer_list<double> numbers) {
      uint64_t hash = 0, bits;
      for (double number : numbers) {
        std::memcpy(&bits, &number, sizeof bits);
        hash = (hash ^ bits) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
      }
      return hash;
    };
    uint64_t own = mixed({double(update->ntimestep), domain->xprd, domain->yprd, domain->zprd, domain->xy, domain->xz,
                          domain->yz, domain->xperiodic + 2.0 * domain->yperiodic + 4.0 * domain->zperiodic});
    for (int i = 0; i < atom->nlocal; i++)
      own += mixed({double(atom->tag[i]), double(atom->mask[i] & groupbit ? atom->type[i] : -atom->type[i]),
                    atom->x[i][0], atom->x[i][1], atom->x[i][2]});
#ifndef MPI_STUBS
    MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_UINT64_T, MPI_SUM, world);
#endif
    return own;
  }

  void refresh()
  {
    const uint64_t now = state();
    if (now != evaluated) send_atoms("describe", now);
    evaluated = now;
  }

  void record()
  {
    refresh();
    call("store", {{"pair_style", std::string(force->pair ? force->pair_style : "")}, {"temperature", thermostat()}});
  }

  // The temperature that the thermostats aim at; 0 if there are none, or if they differ.
  double thermostat() const
  {
    double found = 0;
    for (int i = 0, dimension; i < modify->nfix; i++) {
      const auto *target = static_cast<double *>(modify->fix[i]->extract("t_target", dimension));
      if (!target || std::strstr(modify->fix[i]->style, "nph")) continue;
      if (found && found != *target) return 0;
      found = *target;
    }
    return found;
  }

  std::string send_atoms(const char *method, int64_t hash)
  {
    const int64_t n = atom->nlocal, bonded = atom->molecular == Atom::MOLECULAR ? n : 0;
    const int64_t slots = bonded * atom->bond_per_atom, columns = size_peratom_cols;
    std::vector<double> masses(n);
    for (int i = 0; i < n; i++)
      masses[i] = atom->rmass ? atom->rmass[i] : atom->mass_setflag[atom->type[i]] ? atom->mass[atom->type[i]] : 0;
    const double cell[] = {domain->xprd, 0, 0, domain->xy, domain->yprd, 0, domain->xz, domain->yz, domain->zprd};
    return call(method,
                {{"step", update->ntimestep},
                 {"time", update->atime + (update->ntimestep - update->atimestep) * update->dt},
                 {"cell", cell, 9}, {"origin", domain->boxlo, 3}, {"periodic", domain->periodicity, 3},
                 {"positions", n ? atom->x[0] : nullptr, 3 * n}, {"ids", atom->tag, n},
                 {"types", atom->type, n}, {"masses", masses},
                 {"groups", atom->mask, n}, {"group", groupbit},
                 {"bond_counts", atom->num_bond, bonded},
                 {"bond_partners", slots ? atom->bond_atom[0] : nullptr, slots},
                 {"means", means}, {"state", hash},
                 {"per_atom", columns ? array_atom[0] : nullptr, n * columns}});
  }

  // Every rank fails with the same message, or none does.
  std::string call(const char *method, std::initializer_list<waterprint::Field> fields)
  {
    const waterprint::Reply reply = waterprint::call(this, method, fields);
    if (*reply.log && comm->me == 0) utils::logmesg(lmp, std::string(reply.log));
    if (*reply.error) error->all("waterprint", 0, std::string("fix ") + id + " waterprint: " + reply.error);
    return reply.result;
  }
};

}    // namespace

extern "C" void *waterprint_create_fix(void *lmp, int narg, char **arg)
{
  return static_cast<Fix *>(new FixWaterprint(static_cast<LAMMPS *>(lmp), narg, arg));
}
