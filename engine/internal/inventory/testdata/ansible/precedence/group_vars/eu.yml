group_file: shadowed by the folder
