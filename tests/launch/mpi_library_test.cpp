#include "transport/survival/support.hpp"

#include <doctest/doctest.h>

namespace {

using skipring::transport::MpiLibrary;

MpiLibrary mpich(const std::string& version, const std::string& device,
                 const std::string& configure = "") {
  return MpiLibrary::parse("MPICH Version:\t" + version + "\nMPICH Device:\t" + device +
                           "\nMPICH configure:\t" + configure + "\nMPICH CC:\tcc -I/opt/ucx\n");
}

doctest::String obstacle(const MpiLibrary& mpi, const std::string& netmod = "") {
  return obstacle_to_survival(mpi, netmod).value_or("none").c_str();
}

}  // namespace

TEST_CASE("an MPI is known by what it says") {
  const auto name = [](const char* text) { return MpiLibrary::parse(text).name; };
  CHECK(name("MPICH Version:      5.0.2\n") == "MPICH 5.0.2");
  CHECK(name("MVAPICH2 Version      :\t2.3.7\n") == "MVAPICH2 2.3.7");
  CHECK(name("MVAPICH Version:        4.1\n") == "MVAPICH 4.1");
  CHECK(name("MPI VERSION    : CRAY MPICH version 8.1.25.17 (ANL base 3.4a2)") ==
        "Cray MPICH 8.1.25.17");
  CHECK(name("Open MPI v5.0.11, package: Open MPI") == "Open MPI 5.0.11");
  CHECK(name("Intel(R) MPI Library 2021.9") == "this MPI");
  CHECK(name("MPICH Version") == "this MPI");
}

TEST_CASE("a foreign library for the process manager is told from MPICH's own") {
  const auto pmi = [](const char* options) { return mpich("4.0", "ch4:ucx", options).pmi_library; };
  CHECK(pmi("--with-pm=hydra --with-pmix=no --with-pmi=simple").empty());
  CHECK(pmi("'--with-pm=none' '--with-pmi=pmi2'") == "pmi2");
  CHECK(pmi("--with-pmi=pmi1 --with-pmilib=slurm") == "slurm");
  CHECK(pmi("--with-pmix=/opt/pmix --with-pm=none") == "pmix");
}

TEST_CASE("survival is promised with ULFM and on MPICH over UCX, and a refusal names its cause") {
  using doctest::Contains;
  CHECK(obstacle(mpich("4.0.2", "ch4:ucx")) == "none");
  CHECK(obstacle(mpich("4.2.3", "ch4:ofi ucx"), "ucx") == "none");
  CHECK(obstacle(mpich("4.2.3", "ch4:ofi ucx")) == Contains("netmod 'ofi'"));
  CHECK(obstacle(mpich("4.2.3", "ch4:ucx,ofi"), "ofi") == Contains("netmod 'ofi'"));
  CHECK(obstacle(mpich("4.2.2", "ch4:ofi:tcp")) == Contains("without UCX"));
  CHECK(obstacle(mpich("4.1.2", "ch3:nemesis")) == Contains("without UCX"));
  CHECK(obstacle(mpich("4.3.0", "ch4:ucx")) == "none");
  CHECK(obstacle(mpich("5.0.2", "ch4:ucx ofi")) == "none");
  CHECK(obstacle(mpich("5.1.0", "ch4:ucx")) == Contains("MPICH 5.1.0 are not known"));
  MpiLibrary open_mpi = MpiLibrary::parse("Open MPI v5.0.11");
  CHECK(obstacle(open_mpi) == Contains("without fault tolerance"));
  open_mpi.has_ulfm = true;
  CHECK(obstacle(open_mpi) == "none");
  CHECK(obstacle(MpiLibrary::parse("MVAPICH Version: 4.1\nMVAPICH Device: ch4:ucx")) ==
        Contains("MVAPICH 4.1"));
}
