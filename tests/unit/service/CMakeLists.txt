sluice_test(service USES master_service LINKS zmq)
