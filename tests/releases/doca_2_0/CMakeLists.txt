softdpu_add_pytest(test_legacy.py USES doca_legacy)
