softdpu_add_doca_library(doca_legacy
    DESCRIPTION "DOCA 2.0 spellings"
    HEADERS softdpu/legacy.h
    SOURCES legacy.cpp
    REQUIRES doca_common doca_comm_channel doca_dma)

# Only this module shows the old names to sources that do not include the header.
softdpu_add_pkg_config(pdoca DESCRIPTION "For sources written for pDOCA or DOCA 2.0, such as ODOS"
    CFLAGS "-DSOFTDPU_PDOCA -include\${includedir}/softdpu/legacy.h" REQUIRES doca_legacy)
