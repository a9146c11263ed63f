group_file: eu-file
later: eu-file
