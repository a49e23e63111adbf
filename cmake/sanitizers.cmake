# The flags of a build with SLUICE_SANITIZE. The standard library checks its own bounds there too.
add_compile_options(-g1 -fsanitize=${SLUICE_SANITIZE} -fno-sanitize-recover=all -w)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(-fsanitize=${SLUICE_SANITIZE})

# One build serves both the tests and scripts/fuzz.
if(SLUICE_SANITIZE MATCHES address)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# What each program links, from tests/sanitizers.
set(sanitizer_options sanitizer_options)
