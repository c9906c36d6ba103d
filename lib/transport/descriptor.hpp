// The channels that a launcher leaves open for the processes that it starts.
#pragma once

#include <sys/stat.h>

#include <string>

namespace skipring::transport {

/// The descriptor that `variable` names, if it is open and of this kind; else -1. The variable may
/// have been inherited without it.
int inherited_descriptor(const char* variable, mode_t kind);

/// Short lines are written whole. Does nothing with a descriptor of -1.
void write_line(int descriptor, const std::string& words);

}  // namespace skipring::transport
