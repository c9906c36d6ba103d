// A Fortran binding is a library that converts its arguments and calls MPI's C functions, but often
// by their PMPI_ names: MPICH's mpi_f08 does for calls without a buffer, and Open MPI always. The
// layer binds those references to its own functions, which leaves all conversion to the binding.
#include "bookmark/fortran.hpp"

#include "loader/objects.hpp"

#include <dlfcn.h>
#include <mpi.h>

#include <algorithm>
#include <mutex>

// A function that nearly every user of an affected binding calls.
#ifdef MPICH_VERSION
extern "C" [[gnu::weak]] void fortran_comm_rank() __asm__("mpi_comm_rank_f08_");
#else
extern "C" [[gnu::weak]] void fortran_comm_rank() __asm__("mpi_comm_rank_");
#endif

namespace skipring::bookmark {
namespace {

using loader::Image;
using loader::Object;

struct Covered {
  std::mutex mutex;
  std::vector<Object> bindings;
};

// Never destroyed, like the layer.
Covered& covered() {
  static Covered* const instance = std::make_unique<Covered>().release();
  return *instance;
}

bool is_layer(const Image& image) { return image.contains(reinterpret_cast<void*>(&covered)); }

/// Profiling tools define the names with mpi_ too, but only a binding has those with pmpi_.
bool is_binding(const Image& image) { return image.find("pmpi_wait_") != nullptr; }

bool bypasses_layer(std::string_view symbol) {
#ifdef MPICH_VERSION
  if (symbol.find("_f08") == std::string_view::npos) return false;
#endif
  // Those of Open MPI that begin with mpi_fortran_ are constants.
  return symbol.starts_with("mpi_") && !symbol.starts_with("mpi_fortran_");
}

bool cover(const Image& binding, const Image& layer) {
  // In the layer's or MPI's own object, the binding's references cannot be told from theirs.
  if (is_layer(binding) || binding.find("PMPI_Wait") != nullptr) return false;
  bool waits_in_layer = false;
  bool all_bound = true;
  binding.for_each_reference([&](const Image::Reference& reference) {
    const bool is_profiling = std::string_view(reference.name).starts_with("PMPI_");
    const char* const name = is_profiling ? reference.name + 1 : reference.name;
    if (!std::string_view(name).starts_with("MPI_")) return;
    // Where a call from C would go. That is not here if the layer was linked after MPI.
    void* const function = dlsym(RTLD_DEFAULT, name);
    if (!layer.contains(function)) return;
    if (is_profiling && !binding.bind(reference, function)) all_bound = false;
    if (std::string_view(name) == "MPI_Wait") waits_in_layer = true;
  });
  return waits_in_layer && all_bound;
}

bool is_covered(const Image& binding) {
  const std::lock_guard lock(covered().mutex);
  return std::ranges::any_of(covered().bindings, [&](const Object& object) {
    return std::string_view(object.image.path()) == binding.path();
  });
}

std::string name_of(const Image& image) {
  return image.is_program() ? "the program" : image.path();
}

// Fortran may be what starts MPI.
[[gnu::constructor]] void cover_at_load() { cover_fortran(); }

}  // namespace

void cover_fortran() {
  for (const Object& layer : loader::objects_where(is_layer)) {
    for (Object& binding : loader::objects_where(is_binding)) {
      if (is_covered(binding.image) || !cover(binding.image, layer.image)) continue;
      loader::stay_loaded();
      const std::lock_guard lock(covered().mutex);
      covered().bindings.push_back(std::move(binding));
    }
  }
}

std::optional<std::string> find_uncovered_fortran() {
  const auto holds_binding = [](const Image& image) {
    return image.is_program() && image.contains(reinterpret_cast<void*>(&fortran_comm_rank));
  };
  if (!loader::objects_where(holds_binding).empty()) {
    return "has MPI's Fortran binding linked statically, where the layer does not cover it; link "
           "MPI's shared libraries";
  }
  const auto is_caller = [](const Image& image) {
    return !is_binding(image) && image.imports(bypasses_layer);
  };
  for (const Object& binding : loader::objects_where(is_binding)) {
    if (is_covered(binding.image)) continue;
    const std::vector<Object> callers = loader::objects_where(is_caller);
    if (callers.empty()) break;
    return "calls MPI through a Fortran binding that the layer does not cover. It must be a shared "
           "library of its own, loaded before MPI_Init: link the program to it, or name it in "
           "LD_PRELOAD. The binding is " +
           name_of(binding.image) + ", and its caller " + name_of(callers.front().image);
  }
  return std::nullopt;
}

}  // namespace skipring::bookmark
