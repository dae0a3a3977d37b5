softdpu_add_pytest(test_preload.py test_compat.py test_guard.py test_function_table.py)
