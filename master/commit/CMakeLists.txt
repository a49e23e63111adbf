sluice_library(commit USES catalog plan registry log LINKS simdutf)
