cmake_minimum_required(VERSION 3.16)
# -DOTHER_LANGUAGES=CXX makes it a mixed project.
project(consumer Fortran ${OTHER_LANGUAGES})

find_package(skipring 0.2 REQUIRED)

add_executable(fortran ../app.f90)
target_link_libraries(fortran PRIVATE skipring::fortran)
