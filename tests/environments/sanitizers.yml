# The compiler of the sanitizer builds, since only Clang has libFuzzer. scripts/build installs it for them.
channels:
  - conda-forge
dependencies:
  - clang-22
  - compiler-rt22
  - llvm-tools-22
