softdpu_add_pytest(test_compiler.py test_map_clauses.py test_offload.py test_omp_life.py)
