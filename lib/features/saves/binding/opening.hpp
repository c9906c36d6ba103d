#pragma once

#include "features/saves/binding/directory_disk.hpp"
#include "features/saves/saves.hpp"
#include "runtime/binding.hpp"

namespace skipring::features::saves {

/// Collective. Takes the directory for this job, and finds its newest sound save. The processes
/// share the reading. Throws an Error in all of them, or in none.
Outset open_directory(const runtime::Founders& founders, const std::filesystem::path& given,
                      std::optional<DirectoryDisk>& disk, const observe::Log& log);

}  // namespace skipring::features::saves
