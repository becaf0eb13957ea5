// WATERPRINT: passes the listed atoms to plumed/action.py, and its means and their derivatives back.
#include "bridge.h"

#include "config/version.h"
#include "core/ActionPilot.h"
#include "core/ActionRegister.h"
#include "core/ActionSet.h"
#include "core/ActionWithArguments.h"
#include "core/Colvar.h"
#include "core/PlumedMain.h"
#include "tools/Communicator.h"
#if PLUMED_VERSION_MINOR < 10
#include "core/Atoms.h"
#endif

#include <cstring>
#include <execinfo.h>
#include <map>
#include <vector>

namespace PLMD {
namespace {

void gather(Communicator *world, char *own, int size, char *all, int *sizes, int *offsets, int everywhere)
{
  const int last = world->Get_size() - 1;
  std::vector<char> unused(everywhere || world->Get_rank() == 0 ? 0 : offsets[last] + sizes[last]);
  world->Allgatherv(own, size, unused.empty() ? all : unused.data(), sizes, offsets);
}

// LAMMPS calls PLUMED alike for a step of dynamics and for a minimiser's trial. Only the callers tell which.
bool called_by_minimiser()
{
  static thread_local std::map<void *, bool> known;
  void *callers[48];
  for (int k = 0, count = backtrace(callers, 48); k < count; k++) {
    auto [entry, is_new] = known.try_emplace(callers[k], false);
    Dl_info caller;
    if (is_new && dladdr(callers[k], &caller) && caller.dli_sname)
      entry->second = std::strstr(caller.dli_sname, "LAMMPS_NS8Minimize");
    if (entry->second) return true;
  }
  return false;
}

// Being a pilot makes PLUMED run it for its file alone, with nothing that prints or biases it.
class Waterprint : public Colvar, public ActionPilot {
 public:
  static void registerKeywords(Keywords &keys)
  {
    Colvar::registerKeywords(keys);
    keys.use("RESTART");
    keys.add("atoms", "OXYGENS", "the water's oxygens, or its beads");
    keys.add("atoms", "HYDROGENS", "the water's hydrogens");
    keys.add("atoms", "SOLUTES", "the other real atoms, or none");
    keys.add("atoms", "CENTRES", "the oxygens to take means over; by default all");
    keys.add("compulsory", "STRIDE", "1", "the steps between stored frames");
    for (const std::string &name : Tools::getWords(TEXT_KEYWORDS)) keys.add("optional", name, "see the manual");
    useCustomisableComponents(keys);    // their names are the descriptors', a user's too
  }

  explicit Waterprint(const ActionOptions &options) : Action(options), Colvar(options), ActionPilot(options)
  {
    std::string words;
    for (const std::string &name : Tools::getWords(TEXT_KEYWORDS)) {
      std::string value;
      parse(name, value);
      if (!value.empty()) words += name + '\0' + value + '\0';
    }
    bool open = false, solutes_named = false, named = false;
    parseFlag("NOPBC", open);
    const std::vector<int> oxygens = serials("OXYGENS", named), hydrogens = serials("HYDROGENS", named);
    const std::vector<int> solutes = serials("SOLUTES", solutes_named), centres = serials("CENTRES", named);
    checkRead();
#if PLUMED_VERSION_MINOR < 10
    const Units &units = plumed.getAtoms().getUnits();
#else
    const Units &units = getUnits();
#endif
    const std::string components =
        call("PlumedAction",
             {{"words", words}, {"oxygens", oxygens}, {"hydrogens", hydrogens}, {"solutes", solutes},
              {"centres", centres}, {"solutes_named", int(solutes_named)}, {"total", int(getTotAtoms())},
              {"periodic", int(!open)}, {"stride", int(getStride())}, {"restart", int(getRestart())},
              {"nanometres", units.getLength()}, {"picoseconds", units.getTime()}, {"replica", plumed.getSuffix()},
              {"rank", comm.Get_rank()}, {"size", comm.Get_size()}, {"world", intptr_t(&comm)},
              {"gather", intptr_t(&gather)}});
    for (const std::string &name : Tools::getWords(components)) {
      addComponentWithDerivatives(name);
      componentIsNotPeriodic(name);
    }
    std::vector<AtomNumber> listed;
    for (const auto &list : {oxygens, hydrogens, solutes})
      for (int serial : list) listed.push_back(AtomNumber::serial(serial));
    requestAtoms(listed);
    stores = call("needs_every_stride", {}) == "True";
  }

  ~Waterprint() override { waterprint::call(this, "close"); }

  // The first step is seen even off the stride, as it tells where a restart begins.
  bool onStep() const override { return stores && (!has_run || ActionPilot::onStep()) && !called_by_minimiser(); }

  void calculate() override
  {
    const int columns = getNumberOfComponents(), count = getNumberOfDerivatives();
    const std::vector<int> differentiated = components_needing_derivatives();
    std::vector<double> means(columns), derivatives(differentiated.size() * count);
    const Tensor cell = getBox();
    call("calculate",
         {{"step", int64_t(getStep())}, {"time", getTime()}, {"due", int(onStep())},
          {"cell", reinterpret_cast<const double *>(&cell), 9},
          {"positions", reinterpret_cast<const double *>(getPositions().data()), 3 * getNumberOfAtoms()},
          {"differentiated", differentiated}, {"means", means}, {"derivatives", derivatives}});
    for (int k = 0; k < columns; k++) getPntrToComponent(k)->set(means[k]);
    for (size_t k = 0; k < differentiated.size(); k++) {
      Value *component = getPntrToComponent(differentiated[k]);
      for (int i = 0; i < count; i++) component->setDerivative(i, derivatives[k * count + i]);
    }
  }

  // Unlike calculate, this never comes for the trial positions of PLUMED's numerical derivatives.
  void update() override
  {
    if (!onStep()) return;
    call("store_frame", {});
    has_run = true;
  }

 private:
  bool stores = false, has_run = false;

  std::vector<int> serials(const std::string &keyword, bool &named)
  {
    std::vector<std::string> words;
    std::vector<AtomNumber> atoms;
    parseVector(keyword, words);
    named = !words.empty();
    if (named && words != std::vector<std::string>{"none"}) interpretAtomList(words, atoms);
    std::vector<int> numbers;
    for (AtomNumber atom : atoms) numbers.push_back(atom.serial());
    return numbers;
  }

  // PLUMED turns derivatives on for a whole action, so look at who uses each component.
  std::vector<int> components_needing_derivatives()
  {
    std::vector<int> columns;
    for (int k = 0; !doNotCalculateDerivatives() && k < int(getNumberOfComponents()); k++) {
      bool needed = false;
      for (ActionWithArguments *user : plumed.getActionSet().select<ActionWithArguments *>()) {
        const auto *with_value = dynamic_cast<ActionWithValue *>(user);
        const bool differentiates = with_value ? !with_value->doNotCalculateDerivatives()
            : user->getName() == "DUMPDERIVATIVES" || user->getName() == "DUMPPROJECTIONS";
        for (const Value *argument : user->getArguments())
          needed |= differentiates && user->isActive() && argument == getPntrToComponent(k);
      }
      if (needed) columns.push_back(k);
    }
    return columns;
  }

  std::string call(const char *method, std::initializer_list<waterprint::Field> fields)
  {
    const waterprint::Reply reply = waterprint::call(this, method, fields);
    if (*reply.error) error(reply.error);
    if (*reply.log) log << reply.log;
    return reply.result;
  }
};

}    // namespace

PLUMED_REGISTER_ACTION(Waterprint, "WATERPRINT")

}    // namespace PLMD
