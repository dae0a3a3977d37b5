add_subdirectory(preload)
softdpu_add_pytest(test_softdpu.py)
softdpu_add_pytest(test_doca_caps.py USES softdpu doca_caps)
softdpu_add_pytest(test_flow_dpa_perf.py USES softdpu doca_flow_dpa_perf)
