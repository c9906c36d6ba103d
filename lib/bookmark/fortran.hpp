// Brings the calls of MPI's Fortran bindings into the layer.
#pragma once

#include <optional>
#include <string>

namespace skipring::bookmark {

/// Covers the bindings that are loaded now. Call it no later than when MPI starts: after that, they
/// may have made calls already.
void cover_fortran();

/// Says which Fortran code calls MPI past the layer, and what to do. The text follows "rank N".
std::optional<std::string> find_uncovered_fortran();

}  // namespace skipring::bookmark
