NAME : rectangle
COMMENT : Points on the border of a 40 by 30 rectangle, so the shortest tour is that border.
TYPE : TSP
DIMENSION : 8
EDGE_WEIGHT_TYPE : EUC_2D
NODE_COORD_SECTION
1 0 0
2 40 30
3 15 0
4 0 30
5 40 10
6 25 30
7 40 0
8 0 20
EOF
