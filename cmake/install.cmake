# What `cmake --install` puts where. The program finds its modules beside itself, so they share a folder and bin/ has
# only a link. Libraries stay in the conda environment that it was built with.
install(TARGETS sluice DESTINATION libexec/sluice)
install(DIRECTORY workflows deploy docs DESTINATION share/sluice PATTERN out EXCLUDE)

install(CODE [[
  set(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
  file(MAKE_DIRECTORY "${prefix}/bin")
  file(CREATE_LINK ../libexec/sluice/sluice "${prefix}/bin/sluice" SYMBOLIC)

  function(install_output path)
    execute_process(COMMAND "${prefix}/bin/sluice" ${ARGN} OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
    file(WRITE "${prefix}/share/${path}" "${text}")
  endfunction()
  install_output(bash-completion/completions/sluice completion bash)
  install_output(fish/vendor_completions.d/sluice.fish completion fish)
  install_output(sluice/workflow.schema.json schema)
]])
