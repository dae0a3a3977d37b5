softdpu_add_pytest(test_legacy.py)
