/* The solver toolkit for C. Each call has the guarantees of the one in toolkit.hpp, and reports
 * errors like those of skipring.h. It does not need cereal. */
#ifndef SKIPRING_TOOLKIT_H
#define SKIPRING_TOOLKIT_H

#include <skipring/skipring.h>
#include <skipring/toolkit/objects.h>
#include <skipring/toolkit/pool.h>

#endif
