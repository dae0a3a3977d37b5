# cmake -DFROM=BUILD_FOLDER -DTO=FOLDER -P CopyDevice.cmake: copies the OpenMP device program and its libraries.
file(COPY "${FROM}/lib" DESTINATION "${TO}" FILES_MATCHING
     PATTERN "*.so*" PATTERN softdpu-omp-device PATTERN absent EXCLUDE PATTERN pkgconfig EXCLUDE)
