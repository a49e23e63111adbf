sluice_library(net USES wire io log LINKS zmq)
