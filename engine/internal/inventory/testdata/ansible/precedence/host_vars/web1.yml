host_file: host-file
