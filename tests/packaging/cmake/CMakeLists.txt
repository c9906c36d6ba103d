cmake_minimum_required(VERSION 3.16)
project(consumer C CXX)

# Neither MPI nor C++20 is named here: the targets bring them.
find_package(skipring 0.1 REQUIRED)

add_executable(app ../app.cpp)
target_link_libraries(app PRIVATE skipring::skipring)

add_executable(c ../app.c)
target_link_libraries(c PRIVATE skipring::skipring)

add_executable(toolkit ../toolkit.cpp)
target_link_libraries(toolkit PRIVATE skipring::toolkit)

add_executable(rlo ../rlo.c)
target_link_libraries(rlo PRIVATE skipring::rlo)

add_executable(bookmark ../bookmark.cpp)
target_link_libraries(bookmark PRIVATE skipring::bookmark)
