softdpu_add_pytest(test_compiler.py test_offload.py)
