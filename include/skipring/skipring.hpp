// Skipring: any MPI rank, at any time, broadcasts to everyone or asks everyone's consent.
#pragma once

#include <skipring/collectives.hpp>
#include <skipring/environment.hpp>
#include <skipring/error.hpp>
#include <skipring/service.hpp>
#include <skipring/step_agreement.hpp>
