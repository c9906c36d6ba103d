subdir('kmeans')
