softdpu_add_pytest(test_preload.py test_guard.py)
# These read the libraries' exports, which the headers decide.
softdpu_add_pytest(test_compat.py test_function_table.py USES softdpu)
