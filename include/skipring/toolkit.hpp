// The solver toolkit. It needs cereal's headers, which <skipring/skipring.hpp> does not.
#pragma once

#include <skipring/skipring.hpp>
#include <skipring/toolkit/best.hpp>
#include <skipring/toolkit/byte_pool.hpp>
#include <skipring/toolkit/exchange.hpp>
#include <skipring/toolkit/pack.hpp>
#include <skipring/toolkit/remote.hpp>
#include <skipring/toolkit/stop.hpp>
#include <skipring/toolkit/work_pool.hpp>
