subdir('kmeans')
halo_exchange = executable('halo-exchange', 'halo_exchange.cpp', dependencies: bookmark_dep)
