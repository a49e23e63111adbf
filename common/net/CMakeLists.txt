sluice_library(net USES wire log LINKS zmq)
