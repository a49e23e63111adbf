sluice_library(commit USES plan registry log LINKS simdutf)
