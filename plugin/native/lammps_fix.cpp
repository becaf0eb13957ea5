// fix waterprint: passes each rank's atoms to lammps/fix.py, and its values back.
#include "bridge.h"

#include "atom.h"
#include "comm.h"
#include "domain.h"
#include "error.h"
#include "fix.h"
#include "memory.h"
#include "output.h"
#include "universe.h"
#include "update.h"

#include <algorithm>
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

class FixWaterprint : public Fix {
 public:
  FixWaterprint(LAMMPS *lmp, int narg, char **arg) : Fix(lmp, narg, arg)
  {
    std::string words;
    for (int i = 3; i < narg; i++) words += std::string(arg[i]) + '\0';
    nevery = std::stoi(call("LammpsFix",
                            {{"words", words}, {"units", std::string(update->unit_style)},
                             {"dimensions", domain->dimension}, {"has_ids", atom->tag_enable},
                             {"rank", comm->me}, {"size", comm->nprocs},
                             {"partition", universe->nworlds > 1 ? universe->iworld : -1},
                             {"instance", lmp->initclock}, {"world", intptr_t(&world)},
                             {"gather", intptr_t(&gather)}}));
    size_vector = size_peratom_cols = std::stoi(send_atoms("count_columns"));
    means.resize(size_vector);
    vector_flag = peratom_flag = 1;
    extvector = 0;
    global_freq = 1;    // between strides, a mean is computed when it is asked for
    peratom_freq = nevery;
    maxexchange = size_peratom_cols;
    grow_arrays(atom->nmax);
    atom->add_callback(Atom::GROW);
  }

  ~FixWaterprint() override
  {
    waterprint::call(this, "close");
    atom->delete_callback(id, Atom::GROW);
    memory->destroy(array_atom);
  }

  int setmask() override { return FixConst::END_OF_STEP | FixConst::MIN_POST_FORCE | FixConst::POST_RUN; }

  void setup(int) override
  {
    evaluated = -1;
    if (!has_run || on_stride()) evaluate("record");
    has_run = true;
    call("start_run", {{"step", update->ntimestep}, {"final_step", update->endstep}});
  }

  void end_of_step() override { evaluate("record"); }

  void min_setup(int) override
  {
    call("start_run", {{"step", update->ntimestep}, {"final_step", -1}});
    min_post_force(0);
  }

  void min_post_force(int) override
  {
    evaluated = -1;
    if (output->ndump && on_stride()) evaluate("look");
  }

  void post_run() override { call("end_run", {{"step", update->ntimestep}}); }

  double compute_vector(int column) override
  {
    if (evaluated != update->ntimestep) evaluate("look");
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
  bigint evaluated = -1;
  bool has_run = false;

  bool on_stride() const { return update->ntimestep % nevery == 0; }

  void evaluate(const char *method)
  {
    send_atoms(method);
    evaluated = update->ntimestep;
  }

  std::string send_atoms(const char *method)
  {
    const int64_t n = atom->nlocal, bonded = atom->molecular == Atom::MOLECULAR ? n : 0;
    const int64_t slots = bonded * atom->bond_per_atom, columns = means.size();
    std::vector<double> masses(n);
    for (int i = 0; i < n; i++)
      masses[i] = atom->rmass ? atom->rmass[i] : atom->mass_setflag[atom->type[i]] ? atom->mass[atom->type[i]] : 0;
    const double cell[] = {domain->xprd, 0, 0, domain->xy, domain->yprd, 0, domain->xz, domain->yz, domain->zprd};
    return call(method,
                {{"step", update->ntimestep},
                 {"time", update->atime + (update->ntimestep - update->atimestep) * update->dt},
                 {"cell", cell, 9}, {"periodic", domain->periodicity, 3},
                 {"positions", n ? atom->x[0] : nullptr, 3 * n}, {"ids", atom->tag, n},
                 {"types", atom->type, n}, {"masses", masses},
                 {"groups", atom->mask, n}, {"group", groupbit},
                 {"bond_counts", atom->num_bond, bonded},
                 {"bond_partners", slots ? atom->bond_atom[0] : nullptr, slots},
                 {"means", means},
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
