"""Skipring's package for Spack 1.0 and later. Untried: Spack itself has never loaded this file."""

import shutil
from pathlib import Path

from spack.package import depends_on, extends, requires, resource, variant, version, when
from spack_repo.builtin.build_systems.meson import MesonPackage


class Skipring(MesonPackage):
    """Rootless broadcast and agreement for MPI programs."""

    # The checkout that this file is in.
    git = Path(__file__).resolve().parents[6].as_uri()
    version("main", branch="main")

    variant("tools", default=True, description="Build skipring-launch, the demo and the benchmarks")
    variant("fortran", default=True, description="Build the Fortran module")
    variant("python", default=False, description="Build the Python package")

    requires("platform=linux")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("meson@1:", type="build")

    depends_on("mpi@3:")
    depends_on("cereal")
    depends_on("spdlog@1.10:")
    depends_on("xxhash@0.8:")

    with when("+tools"):
        depends_on("cli11@2.1:", type="build")
        depends_on("nlohmann-json@3.11:", type="build")

    with when("+python"):
        extends("python")
        depends_on("python@3.11:", type=("build", "link", "run"))
        depends_on("py-nanobind@2.4:", type="build")
        depends_on("py-mpi4py@4:", type="run")
        depends_on("py-numpy", type="run")

    # Spack has no package of it.
    resource(
        name="concurrentqueue",
        git="https://github.com/cameron314/concurrentqueue.git",
        commit="9afb99746f0f5fc94ac8aef737053ae0481ba8d1",  # v1.0.5
        destination="subprojects",
        placement="concurrentqueue",
    )

    def patch(self) -> None:
        # Meson adds this file only to what it has downloaded itself.
        shutil.copy(
            "subprojects/packagefiles/concurrentqueue/meson.build", "subprojects/concurrentqueue"
        )

    def meson_args(self) -> "list[str]":
        arguments = [
            f"-Dmpi={self.spec['mpi'].mpicxx}",
            "-Dtests=disabled",
            "-Dforce_fallback_for=concurrentqueue",
        ]
        for name in ("tools", "fortran", "python"):
            choice = "enabled" if self.spec.satisfies(f"+{name}") else "disabled"
            arguments.append(f"-D{name}={choice}")
        if self.spec.satisfies("+python"):
            # Else Meson builds for the Python that it runs on.
            machine_file = Path(self.stage.path) / "python.ini"
            machine_file.write_text(f"[binaries]\npython = '{self.spec['python'].command.path}'\n")
            arguments.append(f"--native-file={machine_file}")
        return arguments
